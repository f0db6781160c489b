package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.CclException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.SplittableRandom;

/** What the ranks do in one round of chaos. All draw the same operations from the seed. */
record ChaosRound(long seed, Mishap mishap, int victim) implements Serializable {
    private static final int MOST_IN_FLIGHT = 4;
    private static final int SCALE = 15;

    enum Mishap {
        KILL,
        STOP,
        MISMATCH
    }

    /** {@code members} are those of the group that shrinking gave, and empty if the rank did not get one. */
    record Outcome(Worker.Failure failure, List<Integer> members, boolean lost) implements Serializable {}

    Outcome play(ProcessGroup group) {
        int[] untouched = {(int) seed, group.rank()};
        List<Integer> members = List.of();
        Worker.Failure failure;
        try (group;
                Tensor bystander = group.device().tensor(untouched)) {
            failure = runUntilFailure(group);
            assertThat(group.failure()).isPresent();
            if (group.rank() != victim) members = recover(group);
            if (!group.device().isLost()) assertThat(bystander.toIntArray()).isEqualTo(untouched);
        }
        return new Outcome(failure, members, group.device().isLost());
    }

    private Worker.Failure runUntilFailure(ProcessGroup group) {
        var random = new SplittableRandom(seed);
        int turnsToMismatch = random.nextInt(30);
        boolean misbehaves = mishap == Mishap.MISMATCH && group.rank() == victim;
        Deque<Turn.Play> plays = new ArrayDeque<>();
        try {
            while (true) {
                Turn turn = Turn.random(random, group.size(), SCALE);
                if (misbehaves && turn.kind().isCollective() && turnsToMismatch-- == 0) {
                    turn = turn.mismatched(seed % 2 == 0);
                }
                plays.add(turn.on(group));
                plays.getLast().start();
                for (int keep = random.nextInt(MOST_IN_FLIGHT); plays.size() > keep; ) check(plays.remove());
            }
        } catch (CclException e) {
            return new Worker.Failure(e, System.nanoTime());
        } finally {
            plays.forEach(Turn.Play::close);
        }
    }

    private static void check(Turn.Play play) {
        try (play) {
            play.check();
        }
    }

    private static List<Integer> recover(ProcessGroup failed) {
        ProcessGroup survivors;
        try {
            survivors = failed.shrink();
        } catch (CclException e) {
            if (failed.device().isLost()) return List.of();
            throw e;
        }
        try (survivors) {
            Turn.tour(0).forEach(turn -> turn.take(survivors));
            return Arrays.stream(survivors.parentRanks()).boxed().toList();
        }
    }
}
