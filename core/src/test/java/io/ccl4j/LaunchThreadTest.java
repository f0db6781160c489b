package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** A thread that enforces a timeout never makes a call that may block, whatever calls have gone before. */
class LaunchThreadTest {
    private static void assertOnDeviceThread(List<Thread> callers) {
        assertThat(callers).isNotEmpty().allMatch(thread -> thread.getName().startsWith("ccl4j-memory:"));
    }

    @Test
    void onlyAPlainCallThatTheCommunicatorHasMadeBeforeIsLaunchedByItsCaller() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> {
                for (int count : new int[] {4, 4, 5, 4}) rank.world.allReduce(rank.ints(new int[count]));
                assertThat(rank.device.callers("allReduce"))
                        .extracting(thread -> thread.equals(Thread.currentThread()))
                        .containsExactly(false, true, false, true);
            });
        }
    }

    @Test
    void aVirtualThreadNeverCallsTheVendor() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> {
                Tensor tensor = rank.ints(1);
                long engine = rank.device.createStream();
                Runnable calls = () -> {
                    rank.world.asyncAfter(engine).barrier().await();
                    for (int round = 0; round < 100; round++) {
                        rank.world.allReduce(tensor, ReduceOp.SUM);
                        if (rank.world.rank() == 0) rank.world.send(tensor.fill(round), 1);
                        else rank.world.recv(tensor, 0);
                    }
                };
                CompletableFuture.runAsync(calls, Thread::startVirtualThread).join();
                assertThat(tensor.toIntArray()).containsExactly(99);
                for (String function : List.of("allReduce", rank.world.rank() == 0 ? "send" : "recv"))
                    assertThat(rank.device.callers(function)).hasSize(100).noneMatch(Thread::isVirtual);
                assertThat(rank.device.askers()).isNotEmpty().noneMatch(Thread::isVirtual);
            });
        }
    }

    @Test
    void callsThatCopyOrUseTheHostAreNeverLaunchedByTheirCaller() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> {
                for (int round = 0; round < 3; round++) {
                    Tensor matrix = rank.ints(1, 2, 3, 4).view(2, 2);
                    rank.world.allReduce(matrix.narrow(1, 0, 1));
                    rank.world.allReduce(matrix, ReduceOp.MAX);
                    rank.world.allToAll(rank.ints(0, 0), rank.ints(1, 2));
                    assertThat(matrix.toIntArray()).containsExactly(2, 2, 6, 4);
                }
                assertOnDeviceThread(rank.device.callers("allReduce"));
                assertOnDeviceThread(rank.device.callers("allToAll"));
            });
        }
    }

    @Test
    void aCallBehindAFullStreamIsNotLaunchedByItsCaller() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> rank.world.allReduce(rank.ints(1)));
            long engine = cluster.rank(0).device.createStream();
            var produced = new AtomicBoolean();
            cluster.rank(0).device.enqueue(engine, produced::get);
            List<Work> works = new CopyOnWriteArrayList<>();
            cluster.onAll(rank -> {
                AsyncGroup async = rank.world.rank() == 0 ? rank.world.asyncAfter(engine) : rank.world.async();
                for (int i = 0; i < 80; i++) works.add(async.allReduce(rank.ints(1)));
            });
            Cluster.await(() -> cluster.rank(0).device.callers("allReduce").size() == 81);
            assertOnDeviceThread(cluster.rank(0).device.callers("allReduce").subList(65, 81));
            produced.set(true);
            works.forEach(Work::await);
        }
    }

    /**
     * The first receive is unpacked on the device and the second on the host, and the sender freezes after agreeing.
     */
    @Test
    void aReceiveThatWaitsForItsStreamStillTimesOut() {
        try (var cluster = new Cluster(2, true)) {
            Cluster.Rank receiver = cluster.rank(0);
            Cluster.Rank sender = cluster.rank(1);
            Cluster.Running first = Cluster.start(() -> sender.world.send(sender.ints(1, 2, 3, 4), 0));
            receiver.world.recv(receiver.ints(new int[8]).view(2, 4).narrow(1, 0, 2), 1);
            first.succeeds();

            var frozen = new Gate();
            sender.device.onNext("send", frozen);
            Cluster.Running send = Cluster.start(() -> sender.world.send(sender.ints(1, 2, 3, 4), 0));
            Cluster.Running recv = Cluster.start(() ->
                    receiver.world.recv(receiver.ints(new int[4]).view(2, 2).transpose(0, 1), 1));
            frozen.awaitReached();
            recv.waiting();
            cluster.skip(Cluster.TIMEOUT);
            cluster.hurry(Duration.ofSeconds(2), recv.result()::isDone);
            assertThat(recv.fails()).isInstanceOf(CclTimeoutException.class).hasMessageContaining("rank 1");
            frozen.open();
            cluster.hurry(Duration.ofSeconds(1), send.result()::isDone);
            cluster.closeIntact();
        }
    }

    @Test
    void aFreeThatBlocksHoldsUpNoTimeout() {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank rank = cluster.rank(0);
            var stuck = new Gate();
            Work freeing = EndOfOperationTest.receiveIntoClosedTensor(cluster, stuck);
            stuck.awaitReached();
            Work unanswered = rank.world.async().recv(rank.ints(0), 1);
            cluster.skip(Cluster.TIMEOUT);
            cluster.hurry(Duration.ofSeconds(1), () -> unanswered.isDone() && freeing.isDone());
            assertThatThrownBy(unanswered::await).isInstanceOf(CclTimeoutException.class);
            stuck.open();
            cluster.closeIntact();
        }
    }
}
