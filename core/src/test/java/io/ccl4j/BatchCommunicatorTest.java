package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** With a vendor like NCCL, a group's first batch with many peers has the group's communicator made, and no pair's. */
class BatchCommunicatorTest {
    private static final Duration PAST_THE_VOTE = Duration.ofSeconds(10);

    /** The hub sends to its leaves in a batch, and each leaf receives with a plain call. */
    private static Cluster.Running star(Cluster cluster, int hub, int... leaves) {
        return Cluster.start(() -> {
            List<Cluster.Running> receives = IntStream.of(leaves)
                    .mapToObj(leaf -> Cluster.start(() -> receive(cluster.rank(leaf), hub)))
                    .toList();
            Batch batch = cluster.rank(hub).world.batch();
            for (int leaf : leaves) batch.send(cluster.rank(hub).ints(10 + leaf), leaf);
            batch.submit().await();
            receives.forEach(Cluster.Running::succeeds);
        });
    }

    private static void receive(Cluster.Rank leaf, int hub) {
        Tensor received = leaf.ints(0);
        leaf.world.recv(received, hub);
        assertThat(received.toIntArray()).containsExactly(10 + leaf.world.rank());
    }

    private static void shift(Cluster.Rank rank, ProcessGroup group) {
        int previous = Math.floorMod(group.rank() - 1, group.size());
        Tensor received = rank.ints(-1);
        group.batch()
                .send(rank.ints(group.rank()), (group.rank() + 1) % group.size())
                .recv(received, previous)
                .submit()
                .await();
        assertThat(received.toIntArray()).containsExactly(previous);
    }

    private static void hasOnlyTheGroupsCommunicator(Cluster.Rank rank) {
        Cluster.await(() -> rank.world.reservedBytes() > 0);
        assertThat(rank.device.callers("join")).hasSize(1);
        for (int peer = 0; peer < rank.world.size(); peer++) {
            if (peer != rank.world.rank())
                assertThat(rank.world.reservedBytes(peer)).isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {3, 4, 5})
    void ringShiftsAndLaterCollectivesShareOneCommunicator(int size) {
        try (var cluster = new Cluster(size, true)) {
            cluster.onAll(rank -> {
                shift(rank, rank.world);
                Tensor sum = rank.ints(1);
                rank.world.allReduce(sum);
                assertThat(sum.toIntArray()).containsExactly(size);
                shift(rank, rank.world);
                hasOnlyTheGroupsCommunicator(rank);
            });
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3})
    void aRankThatIsInNoCallJoinsAndItsListenersHearNothing(int idle) {
        List<OperationRecord> heard = new CopyOnWriteArrayList<>();
        try (var cluster = new Cluster(4, true)) {
            cluster.rank(idle).world.addListener(heard::add);

            star(cluster, 1, 2, 3 - idle).succeeds();

            cluster.onAll(BatchCommunicatorTest::hasOnlyTheGroupsCommunicator);
        }
        assertThat(heard).isEmpty();
    }

    @Test
    void aRankThatWaitsInACollectiveJoins() {
        try (var cluster = new Cluster(4, true)) {
            Tensor sum = cluster.rank(3).ints(1);
            Cluster.Running early =
                    Cluster.start(() -> cluster.rank(3).world.allReduce(sum)).waiting();

            star(cluster, 0, 1, 2).succeeds();

            cluster.onAll(rank -> {
                if (rank.world.rank() < 3) rank.world.allReduce(rank.ints(1));
                else early.succeeds();
                hasOnlyTheGroupsCommunicator(rank);
            });
            assertThat(sum.toIntArray()).containsExactly(4);
        }
    }

    @Test
    void aBatchThatLacksOnlyOnePairMakesThat() {
        try (var cluster = new Cluster(4, true)) {
            star(cluster, 0, 1).succeeds();

            star(cluster, 0, 1, 2).succeeds();

            assertThat(cluster.rank(0).world.reservedBytes(2)).isPositive();
            assertThat(cluster.rank(3).device.callers("join")).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3})
    void afterARankHasClosedTheGroupABatchTakesPairs(int gone) {
        try (var cluster = new Cluster(4, true)) {
            cluster.rank(gone).world.close();

            star(cluster, 1, 2, 3 - gone).succeeds();

            assertThat(cluster.rank(1).world.reservedBytes(2)).isPositive();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3})
    void aRankThatDoesNotVoteOnlyDelaysTheBatch(int frozen) {
        try (var cluster = new Cluster(4, true)) {
            var gate = new Gate();
            cluster.rank(frozen).onClockRead = gate;

            Cluster.Running star = star(cluster, 1, 2, 3 - frozen);
            cluster.hurry(PAST_THE_VOTE, star.result()::isDone);

            star.succeeds();
            assertThat(cluster.rank(1).world.reservedBytes(2)).isPositive();
            gate.open();
            cluster.onAll(rank -> rank.world.allReduce(rank.ints(1)));
        }
    }

    @Test
    void aRankWithAnEngineJoinsOnlyWhileItsProgramUsesTheGroup() {
        try (var cluster = new Cluster(4, true)) {
            cluster.onAll(rank -> assertThat(rank.ints(0).address()).isNotZero());

            Cluster.Running star = star(cluster, 0, 1, 2);
            cluster.hurry(PAST_THE_VOTE, star.result()::isDone);
            star.succeeds();
            assertThat(cluster.rank(3).device.callers("join")).isEmpty();

            cluster.onAll(rank -> {
                int joins = rank.device.callers("join").size();
                shift(rank, rank.world.newGroup());
                assertThat(rank.device.callers("join")).hasSize(joins + 1);
            });
        }
    }

    /** The unchecked call holds the device of rank 3 until the others make it, which they do only after the batch. */
    @Test
    void aRankInAnUncheckedCollectiveRefusesButNotAfterIt() {
        try (var cluster = new Cluster(4, true)) {
            var unchecked = new ProcessGroup[4];
            cluster.onAll(rank -> unchecked[rank.world.rank()] = rank.world.newGroup(Map.of("CCL4J_CHECKS", "off")));
            Work early = unchecked[3].async().allReduce(cluster.rank(3).ints(1));

            star(cluster, 0, 1, 2).succeeds();

            assertThat(cluster.rank(0).world.reservedBytes(1)).isPositive();
            cluster.onAll(rank -> {
                if (rank.world.rank() < 3) unchecked[rank.world.rank()].allReduce(rank.ints(1));
                else early.await();
                int joins = rank.device.callers("join").size();
                shift(rank, rank.world.newGroup());
                assertThat(rank.device.callers("join")).hasSize(joins + 1);
            });
        }
    }

    /** The ranks learn at different times that the batch has had the communicator made. */
    @Test
    void theNativeHandleIsACollectiveOnAllRanksOrOnNone() {
        try (var cluster = new Cluster(4, true)) {
            star(cluster, 0, 1, 2).succeeds();

            Cluster.Running first =
                    Cluster.start(cluster.rank(0).world::nativeHandle).waiting();
            List<Cluster.Running> others = IntStream.range(1, 4)
                    .mapToObj(rank -> Cluster.start(cluster.rank(rank).world::nativeHandle))
                    .toList();

            // This backend has no handles, and says so once the ranks have met.
            assertThat(first.fails()).isInstanceOf(UnsupportedOperationException.class);
            others.forEach(other -> assertThat(other.fails()).isInstanceOf(UnsupportedOperationException.class));
            cluster.onAll(BatchCommunicatorTest::hasOnlyTheGroupsCommunicator);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"newId", "join"})
    void aVendorsFailureOnAnIdleRankFailsTheBatchAndLosesNoDevice(String function) {
        var cluster = new Cluster(4, true);
        cluster.rank(0).device.onNext(function, () -> {
            throw new CclException("the vendor has no memory");
        });

        Cluster.Running star = star(cluster, 1, 2, 3);
        cluster.hurry(PAST_THE_VOTE, star.result()::isDone);

        assertThat(star.fails()).isInstanceOf(CclException.class).hasMessageContaining("the vendor has no memory");
        assertThatThrownBy(cluster.rank(0).world::barrier).hasMessageContaining("the vendor has no memory");
        cluster.closeIntact();
    }

    @Test
    void anIdleRankMayCloseTheGroupAtAnyMoment() {
        var random = new Random(1);
        try (var cluster = new Cluster(4, true)) {
            for (int round = 0; round < 60; round++) {
                int idle = round % 2 * 3;
                long pause = random.nextInt(4_000_000);
                cluster.onAll(rank -> {
                    try (ProcessGroup group = rank.world.newGroup()) {
                        if (group.rank() == idle) LockSupport.parkNanos(pause);
                        else exchangeWithAllBut(idle, rank, group);
                    }
                });
            }
        }
    }

    private static void exchangeWithAllBut(int idle, Cluster.Rank rank, ProcessGroup group) {
        Batch batch = group.batch();
        Tensor received = rank.ints(0, 1, 2, 3);
        for (int peer = 0; peer < group.size(); peer++) {
            if (peer == idle) continue;
            batch.send(rank.ints(group.rank()), peer)
                    .recv(received.narrow(0, peer, 1).fill(-1), peer);
        }
        batch.submit().await();
        assertThat(received.toIntArray()).containsExactly(0, 1, 2, 3);
    }
}
