package io.ccl4j.cli.bench;

import io.ccl4j.Codec;
import io.ccl4j.ObjectGroup;
import io.ccl4j.ProcessGroup;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.LongUnaryOperator;

/**
 * Times work that all ranks do together. The time of a batch is that of its slowest rank, so all ranks choose the same
 * number of repeats.
 */
public final class Stopwatch {
    private static final int BATCHES = 5;

    private final ObjectGroup<Long> numbers;

    public Stopwatch(ProcessGroup world) {
        numbers = world.objects(Codec.of(
                value -> ByteBuffer.allocate(Long.BYTES).putLong(value).array(),
                bytes -> ByteBuffer.wrap(bytes).getLong()));
    }

    /** Returns the microseconds of one run, in the median batch. The first run, which may connect, is never timed. */
    public double micros(Runnable work, Duration warmUp, Duration time) {
        return micros(repeats -> nanos(work, repeats), warmUp, time);
    }

    /**
     * Like {@link #micros(Runnable, Duration, Duration)}, for work that times itself. {@code work} takes a number of
     * runs, and returns the nanoseconds that they took.
     */
    public double micros(LongUnaryOperator work, Duration warmUp, Duration time) {
        batch(work, 1);
        long repeats = 1;
        for (long spent = 0; spent < warmUp.toNanos(); ) {
            long nanos = Math.max(1, batch(work, repeats));
            spent += nanos;
            repeats = Math.clamp(Math.round((double) repeats * time.toNanos() / BATCHES / nanos), 1, 8 * repeats);
        }
        long[] nanos = new long[BATCHES];
        for (int i = 0; i < BATCHES; i++) nanos[i] = batch(work, repeats);
        Arrays.sort(nanos);
        return nanos[BATCHES / 2] / 1e3 / repeats;
    }

    /** All-gathers one number from each rank. This is also a barrier, so the ranks start the next batch together. */
    public List<Long> gather(long number) {
        return numbers.allGather(number);
    }

    private long batch(LongUnaryOperator work, long repeats) {
        return Collections.max(gather(work.applyAsLong(repeats)));
    }

    private static long nanos(Runnable work, long repeats) {
        long start = System.nanoTime();
        for (long i = 0; i < repeats; i++) work.run();
        return System.nanoTime() - start;
    }
}
