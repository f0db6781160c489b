package io.ccl4j.benchmarks.jobs;

import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.cli.bench.Stopwatch;
import java.time.Duration;
import java.util.Collections;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;

/**
 * The method of {@code scripts/compare}: a warm-up of a fixed length, and then passes that all count. The peers'
 * programs follow the same steps.
 *
 * @param time how long the passes take together, with what they do outside the timed calls
 */
record Passes(ProcessGroup world, Duration warmUp, Duration time) {
    private static final int PASSES = 5;

    /** A Python rank takes no objects, so the ranks then agree on their numbers as two Python ranks do. */
    private static final boolean IS_BESIDE_PYTORCH = "torch".equals(System.getenv("CCL4J_PROTOCOL"));

    /**
     * Returns the microseconds of one call in each pass, on the slowest rank.
     *
     * @param pass makes the given number of calls, and returns the nanoseconds that count
     */
    double[] micros(LongUnaryOperator pass) {
        String turns = System.getenv(Turns.VARIABLE);
        if (turns != null) return microsInTurns(pass, turns);
        long calls = warmUp(pass);
        double[] micros = new double[PASSES];
        for (int i = 0; i < PASSES; i++) micros[i] = largest(pass.applyAsLong(calls)) / 1e3 / calls;
        return micros;
    }

    /** Each turn begins with a pass that does not count, since the other job has had the cores and their caches. */
    private double[] microsInTurns(LongUnaryOperator pass, String setting) {
        try (var turns = new Turns(setting, world.rank())) {
            long calls = turns.take(() -> warmUp(pass));
            LongSupplier secondOfTwo = () -> {
                var _ = largest(pass.applyAsLong(calls));
                return largest(pass.applyAsLong(calls));
            };
            double[] micros = new double[PASSES];
            for (int i = 0; i < PASSES; i++) micros[i] = turns.take(secondOfTwo) / 1e3 / calls;
            return micros;
        }
    }

    /** Returns the number of calls that fill a pass, which is the same on all ranks. */
    long warmUp(LongUnaryOperator pass) {
        // The ranks start together, and the first exchange of their numbers is no part of the warm-up.
        var _ = largest(0);
        long calls = 1;
        long start = System.nanoTime();
        for (long spent = 0; spent < warmUp.toNanos(); ) {
            var _ = pass.applyAsLong(calls);
            long now = largest(System.nanoTime() - start);
            calls = Math.clamp(Math.round((double) calls * time.toNanos() / PASSES / (now - spent + 1)), 1, 8 * calls);
            spent = now;
        }
        return calls;
    }

    long largest(long number) {
        if (!IS_BESIDE_PYTORCH) return Collections.max(new Stopwatch(world).gather(number));
        try (Tensor largest = world.device().tensor(new long[] {number})) {
            world.allReduce(largest, ReduceOp.MAX);
            return largest.toLongArray()[0];
        }
    }

    long sum(long number) {
        return new Stopwatch(world).gather(number).stream().reduce(0L, Long::sum);
    }

    /** A pass for work that has no buffers on the host. */
    static LongUnaryOperator backToBack(Runnable call) {
        return calls -> {
            long start = System.nanoTime();
            for (long i = 0; i < calls; i++) call.run();
            return System.nanoTime() - start;
        };
    }
}
