package io.ccl4j.internal.reduce;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp.Kind;
import io.ccl4j.internal.util.Log;
import io.ccl4j.spi.Reducer;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Runs the passes of a reduction, a block at a time. Only the last pass writes the output, so that may be any input.
 *
 * <p>Partial results live in a buffer that fits the first-level cache. Kernels take only native memory, so arrays go
 * through that buffer too.
 */
record HostReducer(DType type, Kind kind, long factor, boolean vectors) implements Reducer {
    private static final int BLOCK_BYTES = 8 << 10;

    // Where the buffer's three blocks start. A staged result overwrites the right operand.
    private static final long PARTIALS = 0;
    private static final long LEFT = BLOCK_BYTES;
    private static final long RIGHT = 2 * BLOCK_BYTES;

    private static final ThreadLocal<MemorySegment> BUFFER =
            ThreadLocal.withInitial(() -> Arena.ofAuto().allocate(3 * BLOCK_BYTES, 64));

    /** From this size on, a JVM without the Vector API gets a hint in the log. */
    private static final int WORTH_VECTORS = 16 << 10;

    private static final AtomicBoolean ADVISED = new AtomicBoolean();

    @Override
    public void fold(MemorySegment out, List<MemorySegment> inputs) {
        long size = out.byteSize();
        checkSizes(size, inputs);
        if (!Kernels.VECTORS && size >= WORTH_VECTORS) adviseVectors();
        if (size < Kernels.MIN_VECTOR_BYTES && inputs.size() == 2 && tryFoldPair(out, inputs.get(0), inputs.get(1)))
            return;
        MemorySegment buffer = BUFFER.get();
        int block = BLOCK_BYTES / KernelSpec.partialWidth(type, kind) * type.byteSize();
        for (long at = 0; at < size; at += block) {
            int bytes = (int) Math.min(block, size - at);
            for (int input = Math.min(1, inputs.size() - 1); input < inputs.size(); input++) {
                add(input, inputs, out, at, bytes, buffer);
            }
        }
    }

    /** A few native values from two ranks need no buffer and no blocks, which would cost more than the fold. */
    private boolean tryFoldPair(MemorySegment out, MemorySegment left, MemorySegment right) {
        if (!out.isNative() || !left.isNative() || !right.isNative()) return false;
        Kernels kernels = Kernels.of(type, kind, Pass.PAIR);
        int elements = (int) out.byteSize() >> Integer.numberOfTrailingZeros(type.byteSize());
        kernels.scalar().fold(kernels.spec(), factor, 2, left, 0, right, 0, out, 0, 0, elements);
        return true;
    }

    private static void adviseVectors() {
        if (ADVISED.get() || ADVISED.getAndSet(true)) return;
        Log.log(Level.INFO, "reductions on the host are faster with --add-modules=jdk.incubator.vector", null);
    }

    /** Runs the pass that adds one input's block. */
    private void add(
            int input, List<MemorySegment> inputs, MemorySegment out, long at, int bytes, MemorySegment buffer) {
        Pass pass = Pass.adding(input, inputs.size());
        MemorySegment first = inputs.get(0);
        MemorySegment next = inputs.get(input);
        MemorySegment left = pass.readsPartials() || !first.isNative() ? buffer : first;
        long leftAt = pass.readsPartials() ? PARTIALS : stage(first, at, bytes, buffer, LEFT);
        MemorySegment right = next.isNative() ? next : buffer;
        long rightAt = stage(next, at, bytes, buffer, RIGHT);
        MemorySegment target = pass.writesPartials() || !out.isNative() ? buffer : out;
        long targetAt = pass.writesPartials() ? PARTIALS : out.isNative() ? at : RIGHT;

        Kernels kernels = Kernels.of(type, kind, pass);
        int elements = bytes / type.byteSize();
        Kernel kernel = kernels.bulk(vectors, elements);
        for (int done = 0; done < elements; kernel = kernels.scalar()) {
            done = kernel.fold(
                    kernels.spec(),
                    factor,
                    inputs.size(),
                    left,
                    leftAt,
                    right,
                    rightAt,
                    target,
                    targetAt,
                    done,
                    elements);
        }
        if (!pass.writesPartials() && !out.isNative()) MemorySegment.copy(buffer, RIGHT, out, at, bytes);
    }

    /** Copies an array's block into the buffer. Returns the offset at which a kernel will find the block. */
    private static long stage(MemorySegment input, long at, int bytes, MemorySegment buffer, long slot) {
        if (input.isNative()) return at;
        MemorySegment.copy(input, at, buffer, slot, bytes);
        return slot;
    }

    private void checkSizes(long size, List<MemorySegment> inputs) {
        if (inputs.isEmpty()) throw new IllegalArgumentException("a reduction needs at least one input");
        if ((size & (type.byteSize() - 1)) != 0) {
            throw new IllegalArgumentException(size + " bytes are not a whole number of " + type + " values");
        }
        for (int i = 0; i < inputs.size(); i++) {
            long given = inputs.get(i).byteSize();
            if (given != size) {
                throw new IllegalArgumentException(
                        "input " + i + " has " + given + " bytes, but the output has " + size);
            }
        }
    }
}
