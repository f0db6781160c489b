package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An operation ends exactly once, and leaves its group able to close, whatever is thrown on the way. */
class EndOfOperationTest {
    /** Makes the end of a receive free memory, and runs {@code inFree} inside that call. */
    static Work receiveIntoClosedTensor(Cluster cluster, Runnable inFree) {
        Cluster.Rank receiver = cluster.rank(0);
        // The tensor is too large for the cache.
        Tensor huge = receiver.world.device().empty(DType.INT32, 3L << 28);
        Work work = receiver.world.async().recv(huge.narrow(0, 0, 1), 1);
        huge.close();
        receiver.device.onNext("free", inFree);
        cluster.rank(1).world.send(cluster.rank(1).ints(1), 0);
        return work;
    }

    @Test
    void workThatHasEndedLeavesTheNextCallAlone() {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank receiver = cluster.rank(0);
            Cluster.Rank sender = cluster.rank(1);
            Tensor received = receiver.ints(0);
            for (int tag = 1; tag < 20; tag += 2) {
                Work send = sender.world.async().send(sender.ints(tag), 0, tag);
                Work ended = receiver.world.async().recv(received, 1, tag);
                ended.await();
                send.await();
                Work next = receiver.world.async().recv(received, 1, tag + 1);

                assertThat(ended.cancel()).isFalse();
                ended.await(Duration.ZERO);
                assertThat(ended.toFuture()).isCompleted();
                assertThat(ended.toString()).contains("with tag " + tag + " ");
                assertThat(next.isDone()).isFalse();
                sender.world.send(sender.ints(-tag), 0, tag + 1);
                next.await();
                assertThat(received.toIntArray()).containsExactly(-tag);
            }
        }
    }

    @Test
    void aFreeThatFailsIsOneExceptionAndCostsNoDevice() {
        try (var cluster = new Cluster(2, false)) {
            List<OperationRecord> ended = new CopyOnWriteArrayList<>();
            cluster.rank(0).world.addListener(ended::add);
            Work work = receiveIntoClosedTensor(cluster, () -> {
                throw new NativeCallException("free", 7, "injected");
            });
            assertThatThrownBy(work::await)
                    .isInstanceOf(NativeCallException.class)
                    .hasMessageContaining("free failed");
            cluster.closeIntact();
            assertThat(ended).singleElement().matches(record -> record.failure().isPresent());
            assertThat(cluster.rank(0).device.callers("free")).hasSize(1);
            assertThat(cluster.rank(0).world.device().allocatedBytes()).isZero();
        }
    }

    @Test
    void errorsFromListenersAndFromTheLoggerLeaveTheGroupWorking() {
        var heard = new AtomicInteger();
        var logged = new AtomicInteger();
        var logger = Logger.getLogger("io.ccl4j");
        var broken = new StreamHandler() {
            @Override
            public synchronized void publish(LogRecord record) {
                logged.incrementAndGet();
                throw new AssertionError("from the logger");
            }
        };
        logger.addHandler(broken);
        try (var cluster = new Cluster(2, false)) {
            cluster.rank(0).world.addListener(new OperationListener() {
                @Override
                public void onStart(String operation) {
                    throw new AssertionError("from onStart");
                }

                @Override
                public void onEnd(OperationRecord record) {
                    heard.incrementAndGet();
                    throw new StackOverflowError("from onEnd");
                }
            });
            cluster.onAll(rank -> {
                Tensor tensor = rank.ints(1);
                rank.world.allReduce(tensor);
                rank.world.async().allReduce(tensor).toFuture().join();
                rank.world.allReduce(tensor);
                assertThat(tensor.toIntArray()).containsExactly(8);
            });
            cluster.closeIntact();
            Cluster.await(() -> logged.get() >= 6);
            assertThat(heard).hasValue(3);
        } finally {
            logger.removeHandler(broken);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRankThatIsShortOfMemorySaysSoAndKeepsItsPeerOutOfTheVendor(boolean onHeap) {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank poor = cluster.rank(0);
            Tensor column = poor.ints(new int[4096]).view(2048, 2).select(1, 0);
            poor.world.device().emptyCache();
            poor.device.onNext("allocate", () -> {
                if (onHeap) throw new OutOfMemoryError("Java heap space");
                throw new NativeCallException("allocate", 7, "out of memory");
            });
            Work peer = cluster.rank(1).world.async().allReduce(cluster.rank(1).ints(new int[2048]));
            assertThatThrownBy(() -> poor.world.allReduce(column))
                    .isInstanceOfSatisfying(
                            CclException.class, e -> assertThat(e.ranks()).isEmpty())
                    .hasMessageContaining("out of memory");
            assertThatThrownBy(peer::await)
                    .isInstanceOf(PeerLostException.class)
                    .hasMessageContaining("out of memory");
            cluster.closeIntact();
            assertThat(cluster.rank(1).device.callers("join")).isEmpty();
        }
    }

    /** The vendor has no MAX, so the reduction needs scratch for the host's part. */
    @Test
    void aLoweredReductionTakesItsScratchBeforeAnyRankLaunches() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> rank.world.allReduce(rank.ints(1)));
            Cluster.Rank poor = cluster.rank(0);
            Tensor tensor = poor.ints(new int[4096]);
            poor.device.onNext("allocate", () -> {
                throw new NativeCallException("allocate", 7, "out of memory");
            });
            Work peer = cluster.rank(1).world.async().allReduce(cluster.rank(1).ints(new int[4096]), ReduceOp.MAX);
            assertThatThrownBy(() -> poor.world.allReduce(tensor, ReduceOp.MAX)).hasMessageContaining("out of memory");
            assertThatThrownBy(peer::await).isInstanceOf(PeerLostException.class);
            cluster.closeIntact();
            assertThat(cluster.rank(1).device.callers("allToAll")).isEmpty();
        }
    }

    @Test
    void theOperationThatCallsReuseKeepsNoTensorAlive() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> {
                rank.world.allReduce(rank.ints(1));
                if (rank.world.rank() == 0) rank.world.send(rank.ints(1), 1);
                else rank.world.recv(rank.ints(1), 0);
            });
            cluster.onAll(rank -> Cluster.await(() -> {
                System.gc();
                return rank.world.device().allocatedBytes() == 0;
            }));
        }
    }
}
