package io.ccl4j.internal.reduce;

import io.ccl4j.DType;
import io.ccl4j.kernels.BulkCopy;
import io.ccl4j.kernels.Fold;
import io.ccl4j.kernels.Pass;
import io.ccl4j.spi.Reducer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Runs the passes of a reduction, a block at a time. Only the last pass writes the output, so that may be any input.
 * Partial results live in a buffer that fits the first-level cache.
 */
public final class HostReducer implements Reducer {
    private static final int BLOCK_BYTES = 16 << 10;

    private static final ThreadLocal<Scratch> SCRATCH = ThreadLocal.withInitial(Scratch::new);

    private static final class Scratch {
        final MemorySegment partials = Arena.ofAuto().allocate(BLOCK_BYTES, 64);
        final Operands outputs = new Operands();
        final Operands inputs = new Operands();
    }

    private final DType type;
    private final Fold kernel;
    private final int width;
    private final int partialWidth;

    HostReducer(DType type, Fold kernel) {
        this.type = type;
        this.kernel = kernel;
        this.width = kernel.width();
        this.partialWidth = kernel.partialWidth();
    }

    @Override
    public void fold(MemorySegment out, List<MemorySegment> inputs) {
        long bytes = out.byteSize();
        if (inputs.isEmpty()) throw new IllegalArgumentException("a reduction needs at least one input");
        for (int i = 0; i < inputs.size(); i++) {
            long given = inputs.get(i).byteSize();
            if (given != bytes) {
                throw new IllegalArgumentException(
                        "input " + i + " has " + given + " bytes, but the output has " + bytes);
            }
        }
        if (inputs.size() == 2) {
            kernel.run(Pass.PAIR, 2, inputs.get(0), 0, inputs.get(1), 0, out, 0, null, 0, elements(bytes));
            return;
        }
        Scratch scratch = SCRATCH.get();
        try {
            scratch.outputs.add(out, 0);
            for (int i = 0; i < inputs.size(); i++) scratch.inputs.add(inputs.get(i), 0);
            fold(scratch.outputs, scratch.inputs, 0, bytes);
        } finally {
            scratch.outputs.clear();
            scratch.inputs.clear();
        }
    }

    /**
     * Folds a range of the inputs in order, and writes the result to the same range of every output. It makes no
     * garbage.
     *
     * @param outputs one or more, each of them exactly one of the inputs or memory that overlaps none of them
     * @param inputs one or more
     * @param offset where the range starts, counted from each operand's own offset
     */
    public void fold(Operands outputs, Operands inputs, long offset, long bytes) {
        long elements = elements(bytes);
        int count = inputs.count;
        if (count == 0 || outputs.count == 0) {
            throw new IllegalArgumentException("a reduction needs at least one input and one output");
        }
        MemorySegment partials = count > 2 ? SCRATCH.get().partials : MemorySegment.NULL;
        MemorySegment out = outputs.segments[0];
        // The kernel writes two outputs, and the others are copied from the first while that is in the cache.
        MemorySegment second = outputs.count > 1 ? outputs.segments[1] : null;
        long block = count > 2 || outputs.count > 2 ? BLOCK_BYTES / partialWidth : elements;
        for (long done = 0; done < elements; done += block) {
            long length = Math.min(block, elements - done);
            long at = offset + done * width;
            long outAt = outputs.offsets[0] + at;
            for (int input = Math.min(1, count - 1); input < count; input++) {
                Pass pass = Pass.adding(input, count);
                boolean reads = pass.readsPartials();
                boolean writes = pass.writesPartials();
                kernel.run(
                        pass,
                        count,
                        reads ? partials : inputs.segments[0],
                        reads ? 0 : inputs.offsets[0] + at,
                        inputs.segments[input],
                        inputs.offsets[input] + at,
                        writes ? partials : out,
                        writes ? 0 : outAt,
                        writes ? null : second,
                        outputs.offsets[1] + at,
                        length);
            }
            for (int i = 2; i < outputs.count; i++) {
                BulkCopy.copy(out, outAt, outputs.segments[i], outputs.offsets[i] + at, length * width);
            }
        }
    }

    @Override
    public boolean canAccumulate() {
        return true;
    }

    @Override
    public long partialBytes(long bytes) {
        return elements(bytes) * partialWidth;
    }

    @Override
    public void accumulate(MemorySegment out, MemorySegment before, MemorySegment input, int index, int count) {
        if (index < 1 || index >= count) {
            throw new IllegalArgumentException("input " + index + " of " + count + " cannot be accumulated");
        }
        Pass pass = Pass.adding(index, count);
        long elements = elements(input.byteSize());
        checkSize("before", before, elements * (pass.readsPartials() ? partialWidth : width));
        checkSize("out", out, elements * (pass.writesPartials() ? partialWidth : width));
        kernel.run(pass, count, before, 0, input, 0, out, 0, null, 0, elements);
    }

    private long elements(long bytes) {
        if ((bytes & (width - 1)) != 0) {
            throw new IllegalArgumentException(bytes + " bytes are not a whole number of " + type + " values");
        }
        return bytes >> Integer.numberOfTrailingZeros(width);
    }

    private static void checkSize(String name, MemorySegment segment, long bytes) {
        if (segment.byteSize() != bytes) {
            throw new IllegalArgumentException(name + " has " + segment.byteSize() + " bytes, but needs " + bytes);
        }
    }
}
