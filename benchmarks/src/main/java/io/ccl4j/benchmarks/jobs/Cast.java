package io.ccl4j.benchmarks.jobs;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.Tensor;
import io.ccl4j.format.Format;
import java.lang.foreign.MemorySegment;
import java.util.SplittableRandom;

/** A format cast on the host between two matrices that already exist, so that no page fault is timed. */
public final class Cast extends HostWork {
    private final Tensor source;
    private final Tensor target;
    private final boolean isCopy;

    /** The direction is {@code to-nz}, {@code from-nz}, or {@code copy} for the JDK's copy of the same bytes. */
    public Cast(String direction, DType type, int rows, int columns) {
        isCopy = direction.equals("copy");
        source = own(Device.cpu().empty(type, formatIf(direction.equals("from-nz")), rows, columns));
        target = own(Device.cpu().empty(type, formatIf(direction.equals("to-nz")), rows, columns));
        rewrite();
    }

    private static Format formatIf(boolean blocked) {
        return blocked ? Format.FRACTAL_NZ : Format.ND;
    }

    @Override
    public void call() {
        if (isCopy) target.segment().copyFrom(source.segment());
        else target.copyFrom(source);
    }

    @Override
    void check() {
        MemorySegment from = source.segment();
        MemorySegment to = target.segment();
        var random = new SplittableRandom(1);
        for (long i = 0; i < from.byteSize() / Long.BYTES; i++) from.setAtIndex(JAVA_LONG, i, random.nextLong());
        call();
        boolean toBlocks = target.format() == Format.FRACTAL_NZ;
        boolean right = isCopy ? from.mismatch(to) < 0 : toBlocks ? match(from, target) : match(to, source);
        if (!right) throw new IllegalStateException("the cast changed the values");
    }

    /** Without padding, FRACTAL_NZ is the matrix cut into strips of columns, which follow each other. */
    private static boolean match(MemorySegment plain, Tensor blocked) {
        MemorySegment strips = blocked.segment();
        long[] shape = blocked.storageShape();
        long width = shape[shape.length - 1] * blocked.dtype().byteSize();
        long rows = blocked.size(0);
        long rowBytes = plain.byteSize() / rows;
        for (long row = 0; row < rows; row++) {
            for (long offset = 0; offset < rowBytes; offset += width) {
                long here = row * rowBytes + offset;
                long there = offset * rows + row * width;
                if (MemorySegment.mismatch(plain, here, here + width, strips, there, there + width) >= 0) return false;
            }
        }
        return true;
    }
}
