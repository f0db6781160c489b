package io.ccl4j.integration;

import io.ccl4j.ProcessGroup;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.SplittableRandom;
import java.util.function.UnaryOperator;

/** An endless series of random operations, a few of them in flight at once, with every result checked. */
final class RandomWorkload implements AutoCloseable {
    private static final int MOST_IN_FLIGHT = 4;

    private final SplittableRandom random;
    private final int scale;
    private final Deque<Turn.Play> plays = new ArrayDeque<>();

    /**
     * @param random must be in the same state on every rank, so that all ranks draw the same operations
     * @param scale the largest operation has 2 to the power of {@code scale} rows
     */
    RandomWorkload(SplittableRandom random, int scale) {
        this.random = random;
        this.scale = scale;
    }

    /**
     * Runs until a call throws, and returns the exception. A wrong value is an {@link AssertionError}, and is thrown.
     *
     * @param beforeEach is called before each operation starts, and may delay it or return another in its place
     */
    RuntimeException runUntilFailure(ProcessGroup group, UnaryOperator<Turn> beforeEach) {
        try {
            while (true) {
                plays.add(beforeEach
                        .apply(Turn.random(random, group.size(), scale))
                        .on(group));
                plays.getLast().start();
                for (int keep = random.nextInt(MOST_IN_FLIGHT); plays.size() > keep; ) {
                    plays.getFirst().check();
                    plays.remove().close();
                }
            }
        } catch (RuntimeException e) {
            return e;
        } finally {
            plays.forEach(Turn.Play::close);
        }
    }

    /** Closes the tensors of receives that were still in flight at the failure, and have ended since. */
    @Override
    public void close() {
        plays.forEach(Turn.Play::close);
    }
}
