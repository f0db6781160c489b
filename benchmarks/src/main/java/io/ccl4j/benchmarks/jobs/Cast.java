package io.ccl4j.benchmarks.jobs;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.Tensor;
import io.ccl4j.format.Format;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;

/** A cast on the host between two matrices that already exist, so that no page fault is timed. */
public final class Cast implements AutoCloseable {
    private final Tensor values;
    private final Tensor source;
    private final Tensor target;

    /** The direction is {@code to-nz}, {@code from-nz}, or {@code copy} for ND on both sides. */
    public Cast(String direction, DType type, int rows, int columns) {
        values = Device.cpu().empty(type, rows, columns);
        MemorySegment bits = values.segment();
        var random = new SplittableRandom(1);
        for (long i = 0; i < bits.byteSize() / Long.BYTES; i++) bits.setAtIndex(JAVA_LONG, i, random.nextLong());
        source = direction.equals("from-nz") ? values.toFormat(Format.FRACTAL_NZ) : values;
        target = Device.cpu().zeros(type, direction.equals("to-nz") ? Format.FRACTAL_NZ : Format.ND, rows, columns);
    }

    public void run() {
        target.copyFrom(source);
    }

    void check() {
        try (Tensor plain = target.toFormat(Format.ND)) {
            if (plain.segment().mismatch(values.segment()) >= 0) throw new IllegalStateException("the values changed");
        }
    }

    @Override
    public void close() {
        values.close();
        source.close();
        target.close();
    }
}
