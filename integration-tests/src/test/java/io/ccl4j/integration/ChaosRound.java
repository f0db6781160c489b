package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.CclException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;

/** What the ranks do in one round of chaos. All draw the same operations from the seed. */
record ChaosRound(long seed, Mishap mishap, int victim) implements Serializable {
    private static final int SCALE = 15;

    enum Mishap {
        KILL,
        STOP,
        MISMATCH
    }

    /** {@code members} are those of the group that shrinking gave, and empty for the victim. */
    record Outcome(Worker.Failure failure, List<Integer> members) implements Serializable {}

    Outcome play(ProcessGroup group) {
        int[] untouched = {(int) seed, group.rank()};
        List<Integer> members = List.of();
        Worker.Failure failure;
        try (group;
                Tensor bystander = group.device().tensor(untouched)) {
            failure = runUntilFailure(group);
            assertThat(group.failure()).isPresent();
            if (group.rank() != victim) members = recover(group);
            assertThat(bystander.toIntArray()).isEqualTo(untouched);
        }
        assertThat(group.device().isLost()).as("device lost").isFalse();
        return new Outcome(failure, members);
    }

    private Worker.Failure runUntilFailure(ProcessGroup group) {
        var random = new SplittableRandom(seed);
        var turnsToMismatch = new AtomicInteger(random.nextInt(30));
        boolean misbehaves = mishap == Mishap.MISMATCH && group.rank() == victim;
        try (var workload = new RandomWorkload(random, SCALE)) {
            RuntimeException thrown = workload.runUntilFailure(group, turn -> {
                boolean isDue = misbehaves && turn.kind().isCollective() && turnsToMismatch.getAndDecrement() == 0;
                return isDue ? turn.mismatched(seed % 2 == 0) : turn;
            });
            if (thrown instanceof CclException failure) return new Worker.Failure(failure, System.nanoTime());
            throw thrown;
        }
    }

    private static List<Integer> recover(ProcessGroup failed) {
        try (ProcessGroup survivors = failed.shrink()) {
            Turn.tour(0).forEach(turn -> turn.take(survivors));
            return Arrays.stream(survivors.parentRanks()).boxed().toList();
        }
    }
}
