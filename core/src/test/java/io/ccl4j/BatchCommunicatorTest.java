package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.spi.BackendSupport;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** With a vendor like NCCL, a group's first batch with many peers has the group's communicator made, and no pair's. */
class BatchCommunicatorTest {
    private static final Duration PAST_THE_VOTE = Duration.ofSeconds(10);

    /** The hub sends to its leaves in a batch, and each leaf receives with a plain call. */
    private static Cluster.Running star(Cluster cluster, int hub, int... leaves) {
        return Cluster.start(() -> {
            List<Cluster.Running> receives = receives(cluster, hub, leaves);
            Batch batch = cluster.rank(hub).world.batch();
            for (int leaf : leaves) batch.send(cluster.rank(hub).ints(10 + leaf), leaf);
            batch.submit().await();
            receives.forEach(Cluster.Running::succeeds);
        });
    }

    private static List<Cluster.Running> receives(Cluster cluster, int hub, int... leaves) {
        return IntStream.of(leaves)
                .mapToObj(leaf -> Cluster.start(() -> receive(cluster.rank(leaf), hub)))
                .toList();
    }

    private static Work toTwoLeaves(Cluster.Rank hub, Batch batch) {
        return batch.send(hub.ints(11), 1).send(hub.ints(12), 2).submit();
    }

    private static void succeedsByPairs(Cluster cluster, int hub, int... leaves) {
        Cluster.Running star = star(cluster, hub, leaves);
        cluster.hurry(PAST_THE_VOTE, star.result()::isDone);
        star.succeeds();
        for (int leaf : leaves)
            assertThat(cluster.rank(hub).world.reservedBytes(leaf)).isPositive();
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
    void leavesThatMakePlainCallsJoinAndListenersHearOnlyOfThose(int hub) {
        List<OperationRecord> heard = new CopyOnWriteArrayList<>();
        try (var cluster = new Cluster(4, true)) {
            cluster.rank(1).world.addListener(heard::add);

            star(cluster, hub, 1, 2, 3 - hub).succeeds();

            cluster.onAll(BatchCommunicatorTest::hasOnlyTheGroupsCommunicator);
        }
        assertThat(heard).hasSize(1);
    }

    @Test
    void aHubThatReceivesFromPlainSendsAndAnswersPlainReceivesMakesNoPair() {
        try (var cluster = new Cluster(4, true)) {
            cluster.onAll(rank -> {
                Tensor received = rank.ints(0, 0, 0, 0);
                if (rank.world.rank() == 2) {
                    Batch batch = rank.world.batch();
                    for (int leaf : List.of(0, 1, 3))
                        batch.recv(received.narrow(0, leaf, 1), leaf).send(rank.ints(10 + leaf), leaf);
                    batch.submit().await();
                    assertThat(received.toIntArray()).containsExactly(20, 21, 0, 23);
                } else {
                    rank.world.send(rank.ints(20 + rank.world.rank()), 2);
                    receive(rank, 2);
                }
                hasOnlyTheGroupsCommunicator(rank);
            });
        }
    }

    @Test
    void theVoteDoesNotRunOutWhileNoMessageHasMetItsPartner() {
        try (var cluster = new Cluster(3, true)) {
            Cluster.Rank hub = cluster.rank(0);
            Work batch = toTwoLeaves(hub, hub.world.batch());
            Cluster.Running waiting = Cluster.start(batch::await).waiting();
            cluster.skip(PAST_THE_VOTE);

            cluster.onAll(rank -> {
                if (rank.equals(hub)) waiting.succeeds();
                else receive(rank, 0);
                hasOnlyTheGroupsCommunicator(rank);
            });
        }
    }

    /** Such a rank may be about to exit or be short of memory, or its device may be waiting for the batch. */
    @ParameterizedTest
    @CsvSource({"0, idle", "3, idle", "0, receiving", "3, receiving", "0, reducing", "3, reducing"})
    void aRankOutsideTheBatchNeverJoinsForIt(int outside, String state) {
        try (var cluster = new Cluster(4, true)) {
            Cluster.Rank bystander = cluster.rank(outside);
            AsyncGroup async = bystander.world.async();
            Work receive = state.equals("receiving") ? async.recv(bystander.ints(0), 1, 77) : null;
            Work sum = state.equals("reducing") ? async.allReduce(bystander.ints(1)) : null;

            succeedsByPairs(cluster, 1, 2, 3 - outside);

            assertThat(bystander.device.callers("join")).isEmpty();
            if (receive != null) assertThat(receive.cancel()).isTrue();
            cluster.onAll(rank -> {
                if (rank.equals(bystander) && sum != null) sum.await();
                else rank.world.allReduce(rank.ints(1));
            });
        }
    }

    @Test
    void aRankThatGetsOnlyAnEmptyMessageNeverJoins() {
        try (var cluster = new Cluster(4, true)) {
            Cluster.Rank hub = cluster.rank(0);
            Work batch = toTwoLeaves(hub, hub.world.batch().send(hub.ints(), 3));
            List<Cluster.Running> leaves = receives(cluster, 0, 1, 2);

            cluster.rank(3).world.recv(cluster.rank(3).ints(), 0);

            cluster.hurry(PAST_THE_VOTE, batch::isDone);
            leaves.forEach(Cluster.Running::succeeds);
            assertThat(hub.world.reservedBytes(1)).isPositive();
            assertThat(cluster.rank(3).device.callers("join")).isEmpty();
        }
    }

    @Test
    void aVoteLeavesABatchMostOfItsOwnLimit() {
        try (var cluster = new Cluster(4, true)) {
            cluster.stopClock();
            Cluster.Rank hub = cluster.rank(0);
            Work batch = toTwoLeaves(
                    hub, hub.world.async().withTimeout(Duration.ofMillis(2900)).batch());
            List<Cluster.Running> leaves = receives(cluster, 0, 1, 2);

            for (int tenths = 0; tenths < 28 && !BackendSupport.await(batch::isDone, Duration.ofMillis(100)); tenths++)
                cluster.skip(Duration.ofMillis(100));

            leaves.forEach(Cluster.Running::succeeds);
            batch.await();
        }
    }

    @Test
    void aSlowJoinHasTheLimitOfTheCallsThatWaitForIt() {
        try (var cluster = new Cluster(3, true)) {
            var gate = new Gate();
            cluster.rank(1).device.onNext("join", gate);
            List<Work> batches = IntStream.range(0, 3)
                    .mapToObj(cluster::rank)
                    .map(rank -> exchangeWithAll(
                            rank,
                            rank.world
                                    .async()
                                    .withTimeout(Cluster.TIMEOUT.multipliedBy(3))
                                    .batch(),
                            rank.ints(0, 0, 0)))
                    .toList();
            gate.awaitReached();

            cluster.skip(Cluster.TIMEOUT.multipliedBy(2));
            assertThat(BackendSupport.await(batches.getFirst()::isDone, Duration.ofMillis(300)))
                    .isFalse();
            gate.open();

            batches.forEach(Work::await);
            cluster.onAll(BatchCommunicatorTest::hasOnlyTheGroupsCommunicator);
        }
    }

    @Test
    void plainMessagesThatHaveWaitedForTheCommunicatorUseIt() {
        try (var cluster = new Cluster(3, true)) {
            Cluster.Rank hub = cluster.rank(0);
            Work standing =
                    hub.world.batch().recv(hub.ints(0), 1).recv(hub.ints(0), 2).submit();

            cluster.onAll(rank -> {
                if (rank.equals(hub)) {
                    Work first = hub.world.async().send(hub.ints(11), 1);
                    hub.world.send(hub.ints(12), 2);
                    first.await();
                    standing.await();
                } else {
                    receive(rank, 0);
                    rank.world.send(rank.ints(1), 0);
                }
                hasOnlyTheGroupsCommunicator(rank);
            });
        }
    }

    @Test
    void aLateLeafHoldsUpTheOthersOnlyForTheVote() {
        try (var cluster = new Cluster(3, true)) {
            Cluster.Rank hub = cluster.rank(0);
            Work batch = toTwoLeaves(hub, hub.world.batch());
            Cluster.Running early = Cluster.start(() -> receive(cluster.rank(1), 0));

            cluster.hurry(PAST_THE_VOTE, early.result()::isDone);

            early.succeeds();
            receive(cluster.rank(2), 0);
            batch.await();
        }
    }

    @Test
    void heldMessagesHoldUpNoOtherGroup() {
        try (var cluster = new Cluster(4, true)) {
            var other = new ProcessGroup[4];
            cluster.onAll(rank -> other[rank.world.rank()] = rank.world.newGroup());
            cluster.stopClock();
            Cluster.Running star = star(cluster, 0, 1, 2);

            cluster.onAll(rank -> {
                for (int i = 0; i < 50; i++) other[rank.world.rank()].allReduce(rank.ints(1));
            });

            assertThat(star.result()).isNotDone();
            cluster.hurry(PAST_THE_VOTE, star.result()::isDone);
            star.succeeds();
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

            succeedsByPairs(cluster, 1, 2, 3 - gone);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 3})
    void aFrozenRankOutsideTheBatchOnlyDelaysIt(int frozen) {
        try (var cluster = new Cluster(4, true)) {
            var gate = new Gate();
            cluster.rank(frozen).onClockRead = gate;

            succeedsByPairs(cluster, 1, 2, 3 - frozen);
            gate.open();
            cluster.onAll(rank -> rank.world.allReduce(rank.ints(1)));
        }
    }

    /** The unchecked call holds the device of rank 3 until rank 2 makes it, which it does only after the first star. */
    @Test
    void aRankInAnUncheckedCollectiveRefusesButNotAfterIt() {
        try (var cluster = new Cluster(6, true)) {
            var unchecked = new ProcessGroup[6];
            cluster.onAll(rank -> {
                int own = rank.world.rank();
                if (own / 2 == 1) unchecked[own] = rank.world.newGroup(Map.of("CCL4J_CHECKS", "off"), 2, 3);
                if (own / 2 == 1) unchecked[own].allReduce(rank.ints(1));
            });
            Work early = unchecked[3].async().allReduce(cluster.rank(3).ints(1));
            Cluster.Running second = star(cluster, 3, 4, 5);

            succeedsByPairs(cluster, 0, 1, 2);

            unchecked[2].allReduce(cluster.rank(2).ints(1));
            early.await();
            second.succeeds();
            cluster.onAll(rank -> {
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
            star(cluster, 0, 1, 2, 3).succeeds();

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
    void aVendorsFailureOnOneRankFailsTheBatchAndLosesNoDevice(String function) {
        var cluster = new Cluster(4, true);
        cluster.rank(0).device.onNext(function, () -> {
            throw new CclException("the vendor has no memory");
        });

        Cluster.Running star = star(cluster, 1, 0, 2, 3);
        cluster.hurry(PAST_THE_VOTE, star.result()::isDone);

        assertThat(star.fails()).isInstanceOf(CclException.class).hasMessageContaining("the vendor has no memory");
        assertThatThrownBy(cluster.rank(0).world::barrier).hasMessageContaining("the vendor has no memory");
        cluster.closeIntact();
    }

    @Test
    void aRankMayCloseTheGroupAtAnyMomentOfItsBatch() {
        var random = new Random(1);
        try (var cluster = new Cluster(4, true)) {
            for (int round = 0; round < 40; round++) {
                long[] pauses = random.longs(4, 0, 4_000_000).toArray();
                cluster.onAll(rank -> {
                    ProcessGroup group = rank.world.newGroup();
                    Tensor received = rank.ints(0, 1, 2, 3);
                    Work batch = exchangeWithAll(rank, group.batch(), received);
                    LockSupport.parkNanos(pauses[group.rank()]);
                    group.close();
                    batch.await();
                    assertThat(received.toIntArray()).containsExactly(0, 1, 2, 3);
                });
            }
        }
    }

    private static Work exchangeWithAll(Cluster.Rank rank, Batch batch, Tensor received) {
        for (int peer = 0; peer < received.numel(); peer++)
            batch.send(rank.ints(rank.world.rank()), peer)
                    .recv(received.narrow(0, peer, 1).fill(-1), peer);
        return batch.submit();
    }
}
