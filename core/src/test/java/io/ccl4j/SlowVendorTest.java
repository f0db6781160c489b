package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** A vendor call may take almost as long as the group's timeout, and never holds up the thread that keeps that timeout. */
class SlowVendorTest {
    private static final Duration SLOW = Cluster.TIMEOUT.dividedBy(2);

    /** Long enough for a limit that has passed to be noticed, on a machine that is not busy. */
    private static void letThreadsLook(Cluster cluster) {
        long end = System.nanoTime() + Duration.ofMillis(60).toNanos();
        cluster.hurry(Duration.ofSeconds(10), () -> System.nanoTime() > end);
    }

    private static Gate gateOnDestroy(Cluster cluster) {
        cluster.onAll(rank -> rank.world.allReduce(rank.ints(1)));
        var gate = new Gate();
        cluster.rank(0).device.onNext("destroy", gate);
        return gate;
    }

    @Test
    void closeWaitsForASlowDestroyAndKeepsTheDevice() {
        try (var cluster = new Cluster(2, false)) {
            Gate destroy = gateOnDestroy(cluster);
            Cluster.Running closing = Cluster.start(cluster.rank(0).world::close);
            destroy.awaitReached();
            cluster.skip(SLOW);
            letThreadsLook(cluster);
            assertThat(closing.result()).isNotDone();

            destroy.open();
            closing.succeeds();
            cluster.closeIntact();
        }
    }

    @Test
    void aDestroyThatOutlastsTheTimeoutLosesTheDevice() {
        try (var cluster = new Cluster(2, false)) {
            Gate destroy = gateOnDestroy(cluster);
            Cluster.Running closing = Cluster.start(cluster.rank(0).world::close);
            destroy.awaitReached();
            cluster.skip(Cluster.TIMEOUT.plusSeconds(1));

            closing.succeeds();
            assertThat(cluster.rank(0).world.device().isLost()).isTrue();
            destroy.open();
        }
    }

    @Test
    void aGroupThatFailsDuringASlowInitKeepsItsDevice() {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank slow = cluster.rank(0);
            var join = new Gate();
            slow.device.onNext("join", join);
            Work work = slow.world.async().allReduce(slow.ints(1));
            var _ = cluster.rank(1).world.async().allReduce(cluster.rank(1).ints(1));
            join.awaitReached();
            slow.failGroup();
            cluster.hurry(Duration.ofMinutes(1), work::isDone);
            cluster.skip(SLOW);
            letThreadsLook(cluster);

            assertThat(slow.world.device().isLost()).isFalse();
            join.open();
        }
    }

    @Test
    void anOperationTimesOutAlthoughTheQuestionAboutItsHealthStalls() {
        try (var cluster = new Cluster(2, false)) {
            cluster.onAll(rank -> rank.world.allReduce(rank.ints(0)));
            Cluster.Rank asking = cluster.rank(0);
            var question = new Gate();
            asking.device.onNext("checkHealth", question);
            Cluster.Rank late = cluster.rank(1);
            var launch = new Gate();
            late.device.onNext("allReduce", launch);
            Cluster.Running peer = Cluster.start(() -> late.world.allReduce(late.ints(1)));
            Cluster.Running call = Cluster.start(() -> asking.world.allReduce(asking.ints(1)));
            question.awaitReached();

            cluster.skip(Cluster.TIMEOUT);
            cluster.hurry(Duration.ofSeconds(10), call.result()::isDone);
            assertThat(call.fails()).isInstanceOf(CclException.class).hasMessageContaining("timed out");
            assertThat(asking.device.callers("checkHealth")).hasSize(1).doesNotContain(call.thread());
            question.open();
            launch.open();
            cluster.hurry(Duration.ofSeconds(10), peer.result()::isDone);
        }
    }

    @Test
    void aFailureThatTheVendorReportsWhenAskedFailsTheOperation() {
        try (var cluster = new Cluster(2, false)) {
            Cluster.Rank rank = cluster.rank(0);
            long engine = rank.device.createStream();
            var produced = new AtomicBoolean();
            rank.device.enqueue(engine, produced::get);
            rank.device.onNext("checkHealth", () -> {
                throw new NativeCallException("checkHealth", 21, "a network card has failed");
            });
            Work work = rank.world.asyncAfter(engine).allReduce(rank.ints(1));
            var _ = cluster.rank(1).world.async().allReduce(cluster.rank(1).ints(1));

            assertThatThrownBy(work::await)
                    .isInstanceOf(NativeCallException.class)
                    .hasMessageContainingAll("allReduce", "a network card has failed");
            produced.set(true);
        }
    }
}
