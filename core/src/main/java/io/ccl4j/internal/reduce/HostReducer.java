package io.ccl4j.internal.reduce;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp.Kind;
import io.ccl4j.kernels.BulkCopy;
import io.ccl4j.spi.Reducer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Runs the passes of a reduction, a block at a time. Only the last pass writes the output, so that may be any input.
 * Partial results live in a buffer that fits the first-level cache.
 */
public final class HostReducer implements Reducer {
    private static final int BLOCK_BYTES = 8 << 10;

    private static final ThreadLocal<Scratch> SCRATCH = ThreadLocal.withInitial(Scratch::new);

    private static final class Scratch {
        final MemorySegment partials = Arena.ofAuto().allocate(BLOCK_BYTES, 64);
        final MemorySegment staging = Arena.ofAuto().allocate(3 * BLOCK_BYTES, 64);
        final Operands outputs = new Operands();
        final Operands inputs = new Operands();
    }

    private final DType type;
    private final Kind kind;
    private final long factor;
    private final boolean vectors;
    private final int width;
    private final int partialWidth;

    HostReducer(DType type, Kind kind, long factor, boolean vectors) {
        this.type = type;
        this.kind = kind;
        this.factor = factor;
        this.vectors = vectors;
        this.width = type.byteSize();
        this.partialWidth = KernelSpec.partialWidth(type, kind);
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
            run(Pass.PAIR, 2, inputs.get(0), 0, inputs.get(1), 0, out, 0, elements(bytes));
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
        MemorySegment partials = SCRATCH.get().partials;
        long block = BLOCK_BYTES / partialWidth;
        for (long done = 0; done < elements; done += block) {
            long length = Math.min(block, elements - done);
            long at = offset + done * width;
            MemorySegment out = outputs.segments[0];
            long outAt = outputs.offsets[0] + at;
            for (int input = Math.min(1, count - 1); input < count; input++) {
                Pass pass = Pass.adding(input, count);
                run(
                        pass,
                        count,
                        pass.readsPartials() ? partials : inputs.segments[0],
                        pass.readsPartials() ? 0 : inputs.offsets[0] + at,
                        inputs.segments[input],
                        inputs.offsets[input] + at,
                        pass.writesPartials() ? partials : out,
                        pass.writesPartials() ? 0 : outAt,
                        length);
            }
            for (int i = 1; i < outputs.count; i++) {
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
        run(pass, count, before, 0, input, 0, out, 0, elements);
    }

    /** Runs one pass. Kernels take only native memory, so arrays go through a buffer. */
    private void run(
            Pass pass,
            int count,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment out,
            long outAt,
            long elements) {
        Kernels kernels = Kernels.of(type, kind, pass);
        int leftWidth = pass.readsPartials() ? partialWidth : width;
        int outWidth = pass.writesPartials() ? partialWidth : width;
        boolean staged = !left.isNative() || !right.isNative() || !out.isNative();
        long block = BLOCK_BYTES / partialWidth;
        for (long done = 0; done < elements; done += block) {
            int length = (int) Math.min(block, elements - done);
            long a = leftAt + done * leftWidth;
            long b = rightAt + done * width;
            long c = outAt + done * outWidth;
            if (staged) {
                MemorySegment buffer = SCRATCH.get().staging;
                MemorySegment.copy(left, a, buffer, 0, (long) length * leftWidth);
                MemorySegment.copy(right, b, buffer, BLOCK_BYTES, (long) length * width);
                apply(kernels, count, buffer, 0, buffer, BLOCK_BYTES, buffer, 2 * BLOCK_BYTES, length);
                MemorySegment.copy(buffer, 2 * BLOCK_BYTES, out, c, (long) length * outWidth);
            } else {
                apply(kernels, count, left, a, right, b, out, c, length);
            }
        }
    }

    private void apply(
            Kernels kernels,
            int count,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment out,
            long outAt,
            int elements) {
        Kernel kernel = kernels.bulk(vectors, elements);
        for (int done = 0; done < elements; kernel = kernels.scalar()) {
            done = kernel.fold(kernels.spec(), factor, count, left, leftAt, right, rightAt, out, outAt, done, elements);
        }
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
