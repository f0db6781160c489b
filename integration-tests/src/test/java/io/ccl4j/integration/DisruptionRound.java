package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.io.Serializable;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;

/**
 * One round of chaos in which every process stays alive. The ranks run random operations in a subgroup of their world
 * until the victim disrupts it. No rank may hang, get a wrong value or lose its device, on any backend, and all ranks
 * then go on in a new group.
 *
 * @param warm whether the subgroup has its run operations already, or is disrupted while it makes its communicators
 */
record DisruptionRound(long seed, Disruption disruption, int victim, boolean warm) implements Serializable {
    /** The world's timeout. A rank that waits for half as long counts as hung. */
    static final Duration TIMEOUT = Duration.ofSeconds(60);

    private static final Duration PROMPTLY = TIMEOUT.dividedBy(2);
    private static final int LARGEST_SCALE = 12;
    private static final long MILLISECOND = 1_000_000;

    enum Disruption {
        /** The victim's thread is interrupted, most likely in a blocking call. */
        INTERRUPT,
        /** Another thread of the victim closes the group. */
        CLOSE,
        /** The victim arrives at an operation just as the other ranks' short timeout expires. */
        TIMEOUT
    }

    /** Rounds with consecutive numbers take each disruption in turn, first cold and then warm. */
    static DisruptionRound random(SplittableRandom random, int number, int ranks) {
        Disruption[] all = Disruption.values();
        boolean warm = number / all.length % 2 == 1;
        return new DisruptionRound(random.nextLong(), all[number % all.length], random.nextInt(ranks), warm);
    }

    /** Plays the round on a crew whose world has the timeout {@link #TIMEOUT}, and checks how every rank has fared. */
    void playOn(Crew crew) {
        try {
            check(crew.on(crew.ranks(), worker -> worker.ask(desk -> play(desk.group))));
            crew.tellAll(desk -> {
                try (ProcessGroup next = desk.group.newGroup()) {
                    Turn.tour(0).forEach(turn -> turn.take(next));
                }
                assertThat(desk.group.device().isLost()).as("device lost").isFalse();
            });
        } catch (AssertionError e) {
            throw new AssertionError(this + ": " + e.getMessage(), e);
        }
    }

    /** Returns the exception that ended this rank's operations. */
    private RuntimeException play(ProcessGroup world) throws InterruptedException, ExecutionException {
        int[] untouched = {(int) seed, world.rank()};
        var random = new SplittableRandom(seed);
        try (Tensor bystander = world.device().tensor(untouched);
                var workload = new RandomWorkload(random.split(), random.nextInt(LARGEST_SCALE + 1))) {
            RuntimeException thrown = disruption == Disruption.TIMEOUT
                    ? timeOut(world, workload, random)
                    : interruptOrClose(world, workload, random);
            assertThat(world.device().isLost())
                    .as("rank %d lost its device after %s", world.rank(), thrown)
                    .isFalse();
            assertThat(world.failure()).isEmpty();
            assertThat(bystander.toIntArray()).isEqualTo(untouched);
            return thrown;
        }
    }

    private RuntimeException interruptOrClose(ProcessGroup world, RandomWorkload workload, SplittableRandom random)
            throws InterruptedException, ExecutionException {
        // Short delays fall into the first operation, and long ones into a steady loop.
        long delay = random.nextLong(MILLISECOND << random.nextInt(7));
        ProcessGroup group = world.newGroup();
        if (warm) Turn.tour(0).forEach(turn -> turn.take(group));
        var operations = new FutureTask<>(() -> runAndClose(group, workload, UnaryOperator.identity()));
        Thread thread = Thread.ofPlatform().daemon().start(operations);
        if (world.rank() == victim) {
            LockSupport.parkNanos(delay);
            if (disruption == Disruption.INTERRUPT) thread.interrupt();
            else group.close();
        }
        return await(operations, thread);
    }

    private RuntimeException timeOut(ProcessGroup world, RandomWorkload workload, SplittableRandom random)
            throws InterruptedException, ExecutionException {
        long timeout = random.nextLong(50, 200) * MILLISECOND;
        var lateness = new Lateness(timeout - random.nextLong(4 * MILLISECOND), warm ? random.nextInt(1, 20) : 0);
        var operations = new FutureTask<>(() -> {
            // The short timeout applies to newGroup too, so the ranks first wait for each other under the long one.
            world.newGroup().close();
            ProcessGroup group;
            try {
                group = world.newGroup(Map.of("CCL4J_TIMEOUT", String.valueOf(timeout / 1e9)));
            } catch (CclTimeoutException | PeerLostException e) {
                return e;
            }
            return runAndClose(group, workload, world.rank() == victim ? lateness : UnaryOperator.identity());
        });
        return await(operations, Thread.ofPlatform().daemon().start(operations));
    }

    /** Delays every collective after the first few, each by more than the last, until one is too late. */
    private static final class Lateness implements UnaryOperator<Turn> {
        private long nanos;
        private long step = 2 * MILLISECOND;
        private int punctual;

        Lateness(long nanos, int punctual) {
            this.nanos = nanos;
            this.punctual = punctual;
        }

        @Override
        public Turn apply(Turn turn) {
            if (!turn.kind().isCollective() || punctual-- > 0) return turn;
            Worker.pause(Duration.ofNanos(nanos));
            nanos += step;
            step *= 2;
            return turn;
        }
    }

    /** An interrupted thread closes the group with its interrupt still pending, as in any try-with-resources. */
    private static RuntimeException runAndClose(
            ProcessGroup group, RandomWorkload workload, UnaryOperator<Turn> beforeEach) {
        try (group) {
            return workload.runUntilFailure(group, beforeEach);
        }
    }

    private static <T> T await(FutureTask<T> task, Thread thread) throws InterruptedException, ExecutionException {
        try {
            return task.get(PROMPTLY.toNanos(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException e) {
            e.setStackTrace(thread.getStackTrace());
            throw new AssertionError("the rank still waits after " + PROMPTLY, e);
        }
    }

    private void check(List<RuntimeException> thrown) {
        if (disruption == Disruption.TIMEOUT) {
            // A rank that has not seen the timeout itself may first learn that a peer has left the group.
            assertThat(thrown).hasAtLeastOneElementOfType(CclTimeoutException.class);
            assertThat(thrown).hasOnlyElementsOfTypes(CclTimeoutException.class, PeerLostException.class);
            return;
        }
        for (int rank = 0; rank < thrown.size(); rank++) {
            var exception = assertThat(thrown.get(rank)).as("rank %d of %s", rank, thrown);
            if (rank != victim) {
                exception.isInstanceOfSatisfying(
                        PeerLostException.class,
                        lost -> assertThat(lost.ranks()).as("%s", thrown).contains(victim));
            } else if (disruption == Disruption.INTERRUPT) {
                exception.isInstanceOf(CclException.class).hasMessageContaining("interrupted");
            } else {
                exception.isInstanceOfAny(IllegalStateException.class, CclException.class);
            }
        }
    }
}
