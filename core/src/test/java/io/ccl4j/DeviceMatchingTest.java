package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.memory.InMemoryBackend;
import io.ccl4j.spi.BackendSupport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which of the vendor's calls and communicators matched messages become, and what waiting for a match costs. */
class DeviceMatchingTest {
    private static void exchangeWithAll(Cluster.Rank rank) {
        Batch batch = rank.world.batch();
        Tensor received = rank.ints(new int[rank.world.size()]);
        for (int peer = 0; peer < rank.world.size(); peer++) {
            batch.send(rank.ints(rank.world.rank() + 1), peer).recv(received.narrow(0, peer, 1), peer);
        }
        batch.submit().await();
        assertThat(received.toIntArray())
                .containsExactly(IntStream.rangeClosed(1, rank.world.size()).toArray());
    }

    @Test
    void twoBatchesThatFitAreOneVendorCall() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> {
                for (int round = 0; round < 20; round++) exchangeWithAll(rank);
                assertThat(rank.device.callers("batch")).hasSize(20);
                assertThat(rank.device.callers("send")).isEmpty();
            });
        }
    }

    @Test
    void aBatchWithManyPeersTakesTheGroupsCommunicatorAndAPlainSendItsOwn() {
        try (var cluster = new Cluster(4, false)) {
            cluster.onAll(rank -> {
                rank.world.allReduce(rank.ints(0));
                exchangeWithAll(rank);
                assertThat(rank.device.callers("join")).hasSize(1);

                int peer = rank.world.rank() ^ 1;
                if (peer % 2 == 0) rank.world.send(rank.ints(1), peer);
                else rank.world.recv(rank.ints(0), peer);
                assertThat(rank.world.reservedBytes(peer)).isPositive();
            });
        }
    }

    /** The second message meets a batch with many peers, which would rather take the group's communicator. */
    @Test
    void bothEndsChooseOneCommunicatorWhileTheirPairIsBeingConnected() {
        try (var cluster = new Cluster(3, false)) {
            cluster.onAll(rank -> rank.world.allReduce(rank.ints(0)));
            Cluster.Rank sender = cluster.rank(0);
            Cluster.Rank receiver = cluster.rank(1);
            Tensor second = sender.ints(2);
            Tensor received = receiver.ints(0, 0, 0);
            List<Gate> joins = List.of(new Gate(), new Gate());
            sender.device.onNext("join", joins.get(0));
            receiver.device.onNext("join", joins.get(1));
            Work sent = sender.world.async().send(sender.ints(1), 1, 1);
            Work first = receiver.world.async().recv(received.narrow(0, 0, 1), 0, 1);
            joins.forEach(Gate::awaitReached);
            Work batch = receiver.world
                    .batch()
                    .recv(received.narrow(0, 1, 1), 0, 2)
                    .recv(received.narrow(0, 2, 1), 2, 3)
                    .submit();

            Cluster.start(() -> {
                        InMemoryBackend.ON_NEXT_CHOICE_OF_STREAM.set(() -> {
                            // The receiver has matched the message, and proposes in a moment. Nothing shows when.
                            BackendSupport.await(() -> false, Duration.ofMillis(200));
                            joins.forEach(Gate::open);
                            Cluster.await(sent::isDone);
                        });
                        sender.world.send(second, 1, 2);
                    })
                    .succeeds();

            cluster.rank(2).world.send(cluster.rank(2).ints(3), 1, 3);
            first.await();
            batch.await();
            assertThat(received.toIntArray()).containsExactly(1, 2, 3);
        }
    }

    /** The collective is warm, so it waits at the head of the launch queue. */
    @Test
    void aBlockingCollectiveGivesWayToAnotherThreadsMessage() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> rank.world.allReduce(rank.ints(0)));
            Cluster.Rank early = cluster.rank(0);
            Cluster.Rank late = cluster.rank(1);
            Tensor sum = early.ints(3);
            Cluster.Running collective =
                    Cluster.start(() -> early.world.allReduce(sum)).waiting();

            Cluster.Running send = Cluster.start(() -> early.world.send(early.ints(4), 1));
            Tensor passed = late.ints(0);
            Cluster.start(() -> {
                        late.world.recv(passed, 0);
                        late.world.allReduce(passed);
                    })
                    .succeeds();
            send.succeeds();
            collective.succeeds();
            assertThat(sum.toIntArray()).containsExactly(7);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "true, true, both send first",
        "false, false, both receive first",
        "true, false, 'rank 0 sends with tag 3, but rank 1 receives with tag 4'"
    })
    void blockingCallsThatWaitForEachOtherAreAMismatch(boolean firstSends, boolean secondSends, String words) {
        try (var cluster = new Cluster(2, false)) {
            List<Cluster.Running> calls = IntStream.range(0, 2)
                    .mapToObj(id -> Cluster.start(() -> {
                        Cluster.Rank rank = cluster.rank(id);
                        if (id == 0 ? firstSends : secondSends) rank.world.send(rank.ints(1), 1 - id, 3 + id);
                        else rank.world.recv(rank.ints(1), 1 - id, 3 + id);
                    }))
                    .toList();
            cluster.hurry(Duration.ofMinutes(10), calls.getFirst().result()::isDone);

            calls.forEach(call -> assertThat(call.fails())
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining(words));
            cluster.onAll(rank -> assertThat(rank.device.callers("join")).isEmpty());
        }
    }

    /** Threads take turns at long runs of blocking calls, and a further one comes in between with its own tag. */
    @Test
    void messagesKeepTheirOrderWhileThreadsTakeTurnsAndInterfere() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> {
                Cluster.Running aside = Cluster.start(() -> pass(rank, 1, 0, 20, Duration.ofMillis(5)));
                for (int first : new int[] {0, 300, 600})
                    Cluster.start(() -> pass(rank, 0, first, 300, Duration.ZERO))
                            .succeeds();
                aside.succeeds();
            });
        }
    }

    private static void pass(Cluster.Rank rank, int tag, int first, int count, Duration pause) {
        int peer = 1 - rank.world.rank();
        try (Tensor tensor = rank.ints(0)) {
            for (int value = first; value < first + count; value++) {
                if (value / 3 % 2 == peer) rank.world.send(tensor.fill(2 * value + tag), peer, tag);
                else rank.world.recv(tensor, peer, tag);
                assertThat(tensor.toIntArray()).containsExactly(2 * value + tag);
                LockSupport.parkNanos(pause.toNanos());
            }
        }
    }

    /** The messages with tag 0 have both ranks expect to skip the matching for the next. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aBlockingReceiveDoesNotOvertakeOneThatWaitsAmongMany(boolean fromAny) {
        int tags = 300;
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> {
                boolean sends = rank.world.rank() == 0;
                Tensor earlier = rank.ints(new int[tags + 1]);
                Tensor later = rank.ints(0);
                AsyncGroup async = rank.world.async();
                List<Work> waiting = new ArrayList<>();
                for (int tag = 1; tag <= tags && !sends; tag++) {
                    Tensor place = earlier.narrow(0, tag, 1);
                    waiting.add(fromAny ? async.recvAny(place, tag) : async.recv(place, 0, tag));
                }
                for (int tag : new int[] {1, tags / 2, tags}) {
                    pass(rank, 0, 0, 50, Duration.ZERO);
                    if (sends) {
                        rank.world.send(later.fill(-tag), 1, tag);
                        rank.world.send(later.fill(tag), 1, tag);
                        continue;
                    }
                    rank.world.recv(later, 0, tag);
                    assertThat(later.toIntArray()).containsExactly(tag);
                    waiting.get(tag - 1).await();
                    assertThat(earlier.narrow(0, tag, 1).toIntArray()).containsExactly(-tag);
                }
                assertThat(waiting.stream().filter(Work::cancel).count()).isEqualTo(sends ? 0 : tags - 3);
                rank.world.barrier();
            });
        }
    }

    /** The receive that waits takes any tag for the odd tags, and only its own for the even ones. */
    @Test
    void aBlockingReceiveDoesNotOvertakeOneFromAnyRankAfterOthersHaveLeft() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> {
                Tensor earlier = rank.ints(0);
                Tensor later = rank.ints(0);
                AsyncGroup async = rank.world.async();
                for (int tag = 1; tag <= 4; tag++) {
                    pass(rank, 0, 0, 50, Duration.ZERO);
                    if (rank.world.rank() == 0) {
                        rank.world.barrier();
                        rank.world.send(later.fill(-tag), 1, tag);
                        rank.world.send(later.fill(tag), 1, tag);
                        continue;
                    }
                    Work cancelled = async.recvAny(later, 9);
                    Work waiting = tag % 2 == 1 ? async.recvAny(earlier) : async.recvAny(earlier, tag);
                    assertThat(cancelled.cancel()).isTrue();
                    rank.world.barrier();
                    rank.world.recv(later, 0, tag);
                    assertThat(later.toIntArray()).containsExactly(tag);
                    waiting.await();
                    assertThat(earlier.toIntArray()).containsExactly(-tag);
                }
            });
        }
    }

    /** Many calls in a row stop waking the progress thread, which must still find the one that nobody awaits. */
    @Test
    void aCallThatNobodyAwaitsFinishesAfterManyThatWereAwaited() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> {
                Tensor tensor = rank.ints(1);
                for (int round = 0; round < 10; round++) {
                    for (int i = 0; i < 100; i++) rank.world.async().barrier().await();
                    Work unawaited = rank.world.async().allReduce(tensor);
                    int launches = round + 1;
                    Cluster.await(() -> rank.device.callers("allReduce").size() == launches);
                    unawaited.await();
                }
                assertThat(tensor.toIntArray()).containsExactly(1024);
            });
        }
    }

    /** Each poll of a slow operation reads the clock. */
    @Test
    void waitingReceivesAreNotPolledYetMeetTheirSendsAndTheirLimits() {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank receiver = cluster.rank(0);
            AsyncGroup async = receiver.world.async().withTimeout(Duration.ofMinutes(10));
            Tensor tensor = receiver.ints(0);
            List<Work> receives = IntStream.range(0, 2000)
                    .mapToObj(tag -> async.recv(tensor, 1, tag))
                    .toList();
            Cluster.await(() -> {
                long before = receiver.clockReads.get();
                BackendSupport.await(() -> receiver.clockReads.get() > before + 20, Duration.ofSeconds(1));
                return receiver.clockReads.get() < before + 100;
            });

            cluster.rank(1).world.send(cluster.rank(1).ints(7), 0, 1234);
            Cluster.await(receives.get(1234)::isDone);
            assertThat(tensor.toIntArray()).containsExactly(7);

            cluster.skip(Duration.ofMinutes(10));
            Cluster.await(() -> receives.stream().allMatch(Work::isDone));
            assertThatThrownBy(receives.getFirst()::await).isInstanceOf(CclTimeoutException.class);
            assertThat(receiver.world.failure()).isEmpty();
        }
    }
}
