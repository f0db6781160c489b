package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.memory.InMemoryBackend;
import io.ccl4j.spi.BackendSupport;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Either every live rank launches a call or none does, whenever one of them fails. The vendor here cannot abort. */
class CommitmentTest {

    /** When warm, the rank has not read its peer's fingerprint yet. When cold, it is about to join the communicator. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRankThatFailsAfterItsPeerHasAgreedStillLaunches(boolean warm) {
        try (var cluster = new Cluster(2, false)) {
            if (warm) cluster.onAll(rank -> rank.world.allReduce(rank.ints(0)));
            Cluster.Rank failing = cluster.rank(1);
            Cluster.Rank peer = cluster.rank(0);
            Cluster.Running early = Cluster.start(() -> failing.world.allReduce(failing.ints(3)))
                    .waiting();
            Gate stopped = warm ? failing.stop(early.thread()) : new Gate();
            failing.device.onNext("join", stopped);
            var launching = new Gate();
            peer.device.onNext(warm ? "allReduce" : "join", launching);
            Tensor sum = peer.ints(4);
            Cluster.Running late = Cluster.start(() -> peer.world.allReduce(sum));
            launching.awaitReached();

            failing.failGroup();
            launching.open();
            stopped.open();

            Cluster.await(() -> early.result().isDone() && late.result().isDone());
            cluster.closeIntact();
            assertThat(failing.device.callers("allReduce")).hasSize(warm ? 2 : 1);
            assertThat(sum.toIntArray()).containsExactly(7);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4})
    void aRankThatFailsBeforeAllHaveArrivedKeepsEveryoneOutOfTheVendor(int size) {
        try (var cluster = new Cluster(size, false)) {
            cluster.onAll(rank -> rank.world.allReduce(rank.ints(0)));
            List<Cluster.Running> early = IntStream.range(1, size)
                    .mapToObj(cluster::rank)
                    .map(rank -> Cluster.start(() -> rank.world.allReduce(rank.ints(0)))
                            .waiting())
                    .toList();
            early.getLast().thread().interrupt();
            assertThat(early.getLast().fails()).hasMessageContaining("interrupted");

            Cluster.Rank late = cluster.rank(0);
            assertThatThrownBy(() -> late.world.allReduce(late.ints(0))).hasMessageContaining("interrupted");
            early.forEach(call -> assertThat(call.fails()).hasMessageContaining("interrupted"));
            cluster.closeIntact();
            cluster.onAll(rank -> assertThat(rank.device.callers("allReduce")).hasSize(1));
        }
    }

    /** The receiver has sent its firm proposal, and the sender has yet to send its own. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRankThatFailsAfterAFirmProposalLaunchesExactlyIfItsPeerDoes(boolean peerAgreesFirst) {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank sender = cluster.rank(0);
            Cluster.Rank failing = cluster.rank(1);
            Work first = sender.world.async().send(sender.ints(0), 1);
            failing.world.async().recv(failing.ints(0), 0).await();
            first.await();
            Tensor sent = sender.ints(7);
            Cluster.Running send =
                    Cluster.start(() -> sender.world.send(sent, 1)).waiting();
            Gate senderStopped = sender.stop(send.thread());
            Tensor received = failing.ints(0);
            Cluster.Running recv =
                    Cluster.start(() -> failing.world.recv(received, 0)).waiting();

            if (peerAgreesFirst) {
                Gate stopped = failing.stop(recv.thread());
                var launching = new Gate();
                sender.device.onNext("send", launching);
                senderStopped.open();
                launching.awaitReached();
                failing.failGroup();
                launching.open();
                stopped.open();
            } else {
                failing.failGroup();
                assertThat(recv.fails()).hasMessageContaining("interrupted");
                senderStopped.open();
                assertThat(send.fails()).hasMessageContaining("interrupted");
            }

            Cluster.await(() -> send.result().isDone() && recv.result().isDone());
            cluster.closeIntact();
            assertThat(sender.device.callers("send")).hasSize(peerAgreesFirst ? 2 : 1);
            assertThat(failing.device.callers("recv")).hasSize(peerAgreesFirst ? 2 : 1);
            assertThat(received.toIntArray()).containsExactly(peerAgreesFirst ? 7 : 0);
        }
    }

    @Test
    void aRankThatFailsWhileTheIdOfACommunicatorIsBeingMadeLeavesItsMakerToJoinAlone() {
        try (var cluster = new Cluster(3, false)) {
            var slow = new Gate();
            cluster.rank(0).device.onNext("newId", slow);
            List<Work> works = new CopyOnWriteArrayList<>();
            cluster.onAll(rank -> works.add(rank.world.async().allReduce(rank.ints(1))));
            slow.awaitReached();
            cluster.rank(1).failGroup();
            slow.open();
            works.forEach(work -> assertThatThrownBy(work::await).hasMessageContaining("interrupted"));
            Cluster.await(() -> !cluster.rank(0).device.callers("destroy").isEmpty());
            cluster.closeIntact();
            for (String call : List.of("joinAlone", "join", "destroy")) {
                assertThat(cluster.rank(0).device.callers(call)).as(call).hasSize(1);
                assertThat(cluster.rank(1).device.callers(call)).as(call).isEmpty();
                assertThat(cluster.rank(2).device.callers(call)).as(call).isEmpty();
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"joinAlone", "destroy"})
    void aCallThatSticksWhileAnUnusedIdIsEndedLosesTheDevice(String call) {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank maker = cluster.rank(0);
            Gate stuck = stopTeardownOfUnusedId(cluster, call);
            cluster.skip(Cluster.TIMEOUT.multipliedBy(2));
            Cluster.await(maker.world.device()::isLost);
            stuck.open();
        }
    }

    @Test
    void anIdThatMayHaveExpiredIsLeftAlone() {
        try (var cluster = new Cluster(2, false)) {
            failWhileTheIdIsMade(cluster, Map.of(InMemoryBackend.CONNECT_LIMIT, "PT2M"), Duration.ofSeconds(61));
            cluster.closeIntact();
            assertThat(cluster.rank(0).device.callers("newId")).hasSize(1);
            assertThat(cluster.rank(0).device.callers("joinAlone")).isEmpty();
        }
    }

    /** A rank reads its clock just before and just after it sends its first message of the agreement. */
    @Test
    void anIdIsLeftToAPeerThatJoinsAfterItsMakerHasRunOutOfMemory() {
        try (var cluster = new Cluster(2, true)) {
            Cluster.Rank maker = cluster.rank(0);
            Cluster.Rank peer = cluster.rank(1);
            var joining = new Gate();
            peer.device.onNext("join", joining);
            var reads = new AtomicInteger();
            maker.onClockRead = () -> {
                if (maker.device.callers("newId").isEmpty() || !isEnteringAgreement()) return;
                if (reads.incrementAndGet() != 2) return;
                joining.awaitReached();
                throw new OutOfMemoryError("injected");
            };
            Work joined = peer.world.async().allReduce(peer.ints(1));
            Work made = maker.world.async().allReduce(maker.ints(1));
            assertThatThrownBy(made::await).hasMessageContaining("out of memory");
            joining.open();
            assertThatThrownBy(joined::await).isInstanceOf(PeerLostException.class);
            cluster.closeIntact();
            assertThat(maker.device.callers("joinAlone")).isEmpty();
        }
    }

    private static boolean isEnteringAgreement() {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(frame -> frame.getMethodName().equals("tryEnter")));
    }

    @Test
    void noIdIsEndedOnADeviceThatHasBeenLostMeanwhile() {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank maker = cluster.rank(0);
            Gate stuck = stopTeardownOfUnusedId(cluster, "destroyStream");
            Thread teardown = maker.device.callers("destroyStream").getFirst();
            cluster.skip(Cluster.TIMEOUT.multipliedBy(2));
            Cluster.await(maker.world.device()::isLost);
            stuck.open();
            Cluster.await(() -> !teardown.isAlive());
            assertThat(maker.device.callers("joinAlone")).isEmpty();
        }
    }

    /** HCCL takes one call at a time on a device. */
    @Test
    void noIdIsMadeWhileAnotherGroupsTeardownIsInsideTheVendor() {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank maker = cluster.rank(0);
            Gate destroying = stopTeardownOfUnusedId(cluster, "destroy");
            String deviceThread = maker.device.callers("newId").getFirst().getName();
            List<Work> works = new CopyOnWriteArrayList<>();
            cluster.onAll(rank -> works.add(rank.world.async().allReduce(rank.ints(1))));
            // An idle thread of the device waits with a limit, and one at the vendor's lock without.
            Cluster.await(() -> Thread.getAllStackTraces().keySet().stream()
                    .anyMatch(thread ->
                            thread.getName().equals(deviceThread) && thread.getState() == Thread.State.WAITING));

            int made = maker.device.callers("newId").size();
            destroying.open();
            works.forEach(Work::await);
            assertThat(made).isOne();
            cluster.closeIntact();
        }
    }

    /** Rank 1 fails in the first call of a subgroup, whose id then takes rank 0 so long to make. */
    private static void failWhileTheIdIsMade(Cluster cluster, Map<String, String> options, Duration making) {
        var slow = new Gate();
        cluster.rank(0).device.onNext("newId", slow);
        List<Cluster.Running> calls = IntStream.range(0, 2)
                .mapToObj(cluster::rank)
                .map(rank -> Cluster.start(() -> rank.world.newGroup(options).allReduce(rank.ints(1))))
                .toList();
        slow.awaitReached();
        calls.getLast().thread().interrupt();
        assertThat(calls.getLast().fails()).hasMessageContaining("interrupted");
        cluster.skip(making);
        slow.open();
        assertThat(calls.getFirst().fails()).hasMessageContaining("interrupted");
    }

    /** Leaves rank 0 with an unused id, and returns once its teardown has stopped in this vendor call. */
    private static Gate stopTeardownOfUnusedId(Cluster cluster, String call) {
        var gate = new Gate();
        cluster.rank(0).device.onNext(call, gate);
        failWhileTheIdIsMade(cluster, Map.of(), Duration.ZERO);
        gate.awaitReached();
        return gate;
    }

    @Test
    void anIdThatTheRanksHaveAgreedOnIsNotUsedAgainWhenItsMakerFailsToJoin() {
        try (var cluster = new Cluster(2, true)) {
            Cluster.Rank maker = cluster.rank(0);
            var joining = new Gate();
            cluster.rank(1).device.onNext("join", joining);
            maker.device.onNext("join", () -> {
                joining.awaitReached();
                throw new NativeCallException("join", 7, "injected");
            });
            Work peer = cluster.rank(1).world.async().allReduce(cluster.rank(1).ints(1));
            assertThatThrownBy(() -> maker.world.allReduce(maker.ints(1))).hasMessageContaining("injected");
            joining.open();
            assertThatThrownBy(peer::await).isInstanceOf(PeerLostException.class);
            cluster.closeIntact();
            assertThat(maker.device.callers("joinAlone")).isEmpty();
        }
    }

    /** Of four ranks, 1 and 2 have no link, so rank 1 hears of the failure only through the others. */
    @Test
    void aFailureOfARankWithoutALinkIsNoSuccessEither() {
        try (var cluster = new Cluster(4, false)) {
            cluster.onAll(rank -> rank.world.allReduce(rank.ints(0)));
            var stall = new Gate();
            cluster.rank(1).device.onNext("allReduce", stall);
            Cluster.Running stalled = Cluster.start(
                    () -> cluster.rank(1).world.allReduce(cluster.rank(1).ints(1)));
            List<Work> others = IntStream.of(0, 2, 3)
                    .mapToObj(cluster::rank)
                    .map(rank -> rank.world.async().allReduce(rank.ints(1)))
                    .toList();
            stall.awaitReached();
            cluster.rank(2).failGroup();
            cluster.hurry(Duration.ofMillis(500), others.get(1)::isDone);
            // The news takes two hops, which nothing on rank 1 can observe while it is stopped.
            BackendSupport.await(() -> false, Duration.ofMillis(300));
            stall.open();

            assertThat(stalled.fails()).hasMessageContaining("rank 2 has failed");
            cluster.closeIntact();
        }
    }

    /** A reduction on the host is an all-to-all, a wait for the stream, and an all-gather. */
    @Test
    void aRankThatFailsBetweenTheVendorCallsOfOneOperationMakesTheRest() {
        try (var cluster = new Cluster(2, false)) {
            var slow = new Gate();
            cluster.rank(0).device.onNext("allToAll", slow);
            // A small tensor would be gathered in one call.
            int count = 1 << 20;
            Tensor result = cluster.rank(0).ints(Arrays.copyOf(new int[] {1, 9}, count));
            Cluster.Running peer = Cluster.start(() -> cluster.rank(0).world.allReduce(result, ReduceOp.MAX));
            Cluster.Rank failing = cluster.rank(1);
            Cluster.Running call = Cluster.start(() ->
                    failing.world.allReduce(failing.ints(Arrays.copyOf(new int[] {5, 2}, count)), ReduceOp.MAX));
            slow.awaitReached();
            Cluster.await(() -> !failing.device.callers("allToAll").isEmpty());

            failing.failGroup();
            slow.open();

            Cluster.await(() -> peer.result().isDone() && call.result().isDone());
            cluster.closeIntact();
            assertThat(result.toIntArray()).isEqualTo(Arrays.copyOf(new int[] {5, 9}, count));
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 3, 4})
    void interruptsAtRandomMomentsCostNoDeviceAndGiveNoWrongValue(int size) {
        var random = new Random(size);
        try (var cluster = new Cluster(size, false)) {
            for (int round = 0; round < 30; round++) {
                Map<Cluster.Rank, ProcessGroup> groups = new ConcurrentHashMap<>();
                cluster.onAll(rank -> groups.put(rank, rank.world.newGroup()));
                List<Cluster.Running> loops = groups.values().stream()
                        .map(group -> Cluster.start(() -> loop(group)))
                        .toList();
                LockSupport.parkNanos(random.nextInt(3_000_000));
                loops.get(random.nextInt(size)).thread().interrupt();
                loops.forEach(loop -> assertThat(loop.fails()).isInstanceOf(CclException.class));
            }
            cluster.closeIntact();
        }
    }

    private static void loop(ProcessGroup group) {
        int size = group.size();
        try (group;
                Tensor tensor = group.device().zeros(DType.INT32, 1);
                Tensor passed = tensor.copy()) {
            for (int i = 0; ; i++) {
                group.allReduce(tensor.fill(i));
                group.batch()
                        .send(tensor, (group.rank() + 1) % size)
                        .recv(passed, (group.rank() + size - 1) % size)
                        .submit()
                        .await();
                assertThat(passed.toIntArray()).containsExactly(i * size);
                // Of these two proposals the first is firm, and the peer's may or may not be.
                Work send = group.async().send(tensor.fill(-i), (group.rank() + 1) % size);
                group.async().recv(passed, (group.rank() + size - 1) % size).await();
                send.await();
                assertThat(passed.toIntArray()).containsExactly(-i);
            }
        }
    }

    /** The rank stalls between the agreement and its launch, for so long that its peer times out and aborts. */
    @Test
    void workThatFinishesAfterAPeersAbortIsNoSuccess() {
        try (var cluster = new Cluster(2, true)) {
            cluster.onAll(rank -> rank.world.allReduce(rank.ints(0)));
            Cluster.Rank stalling = cluster.rank(0);
            Cluster.Rank peer = cluster.rank(1);
            var stall = new Gate();
            stalling.device.onNext("allReduce", stall);
            Cluster.Running stalled = Cluster.start(() -> stalling.world.allReduce(stalling.ints(1)));
            Work timingOut = peer.world.async().allReduce(peer.ints(1));
            stall.awaitReached();
            Cluster.await(() -> peer.device.callers("allReduce").size() == 2);
            cluster.skip(Cluster.TIMEOUT);
            cluster.hurry(
                    Duration.ofSeconds(2), () -> !peer.device.callers("abort").isEmpty());
            stall.open();

            assertThat(stalled.fails()).isInstanceOf(CclException.class).hasMessageContaining("rank 1 has failed");
            assertThatThrownBy(timingOut::await).isInstanceOf(CclTimeoutException.class);
            cluster.closeIntact();
        }
    }

    /** The caller has its exception before the device has read the input, and writes to that input. */
    @Test
    void anInputThatChangesAfterAFailureIsNoSuccessForThePeer() {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank sender = cluster.rank(0);
            Cluster.Rank receiver = cluster.rank(1);
            long engine = sender.device.createStream();
            var produced = new AtomicBoolean();
            sender.device.enqueue(engine, produced::get);
            Tensor input = sender.ints(1);
            Work send = sender.world.asyncAfter(engine).send(input, 1);
            Work recv = receiver.world.async().recv(receiver.ints(0), 0);
            Cluster.await(() -> !sender.device.callers("send").isEmpty()
                    && !receiver.device.callers("recv").isEmpty());

            sender.failGroup();
            cluster.hurry(Duration.ofMillis(500), send::isDone);
            input.fill(2);
            produced.set(true);

            assertThatThrownBy(recv::await).isInstanceOf(PeerLostException.class);
            cluster.closeIntact();
        }
    }

    @Test
    void aStreamThatStaysStuckLosesTheDeviceButNotTheCaller() {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank stuck = cluster.rank(0);
            // This is the rank's only tensor, so the collector has no other to put into the cache.
            Tensor touched = stuck.ints(1);
            cluster.onAll(rank -> rank.world.allReduce(rank.equals(stuck) ? touched : rank.ints(0)));
            cluster.rank(1).device.onNext("allReduce", () -> {
                throw new NativeCallException("allReduce", 7, "injected");
            });
            Work work = stuck.world.async().allReduce(touched);
            assertThatThrownBy(() ->
                            cluster.rank(1).world.allReduce(cluster.rank(1).ints(1)))
                    .hasMessageContaining("injected");
            Cluster.await(() -> !cluster.rank(1).device.callers("destroy").isEmpty());

            cluster.hurry(Duration.ofMinutes(1), stuck.world.device()::isLost);
            assertThatThrownBy(work::await).isInstanceOf(PeerLostException.class);
            touched.close();
            assertThat(stuck.world.device().cachedBytes())
                    .as("memory that the device may touch is not reused")
                    .isZero();
            assertThat(cluster.rank(1).world.device().isLost()).isFalse();
        }
    }
}
