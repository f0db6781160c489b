package io.ccl4j.kernels;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import org.jspecify.annotations.Nullable;

/** Runs one kind of pass in Java, in a clone of {@link ScalarFoldKernel} that is compiled for it. */
final class FoldTwin {
    private static final int BLOCK_BYTES = 8 << 10;
    private static final int OPERATORS = Operator.values().length;
    private static final int PASSES = Pass.values().length;

    /** The twins are immutable, so a race only makes a spare one. */
    private static final @Nullable FoldTwin[] ALL = new FoldTwin[ElementType.values().length * OPERATORS * PASSES];

    /** Kernels take only native memory, so arrays go through a block of this buffer for each operand. */
    private static final ThreadLocal<@Nullable MemorySegment> STAGING = new ThreadLocal<>();

    private final FoldSpec spec;
    private final FoldKernel kernel;

    private FoldTwin(FoldSpec spec) {
        this.spec = spec;
        this.kernel = Clones.of(MethodHandles.lookup(), FoldKernel.class, new ScalarFoldKernel(), spec);
    }

    @SuppressWarnings("EnumOrdinal") // A map would cost as much as a small fold.
    static FoldTwin of(ElementType type, Operator operator, Pass pass) {
        int index = (type.ordinal() * OPERATORS + operator.ordinal()) * PASSES + pass.ordinal();
        FoldTwin twin = ALL[index];
        if (twin == null) {
            twin = new FoldTwin(new FoldSpec(type, operator, pass));
            ALL[index] = twin;
        }
        return twin;
    }

    /** The arguments are those of {@link Fold#run}. */
    void run(
            long factor,
            int count,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment out,
            long outAt,
            long elements) {
        long width = spec.width();
        long leftWidth = spec.pass().readsPartials() ? spec.partialWidth() : width;
        long outWidth = spec.pass().writesPartials() ? spec.partialWidth() : width;
        boolean direct = left.isNative() && right.isNative() && out.isNative();
        long block = BLOCK_BYTES >> Integer.numberOfTrailingZeros(spec.partialWidth());
        for (long done = 0; done < elements; done += block) {
            int length = (int) Math.min(block, elements - done);
            long a = leftAt + done * leftWidth;
            long b = rightAt + done * width;
            long c = outAt + done * outWidth;
            if (direct) {
                kernel.fold(spec, factor, count, left, a, right, b, out, c, length);
            } else {
                MemorySegment buffer = staging();
                BulkCopy.copy(left, a, buffer, 0, length * leftWidth);
                BulkCopy.copy(right, b, buffer, BLOCK_BYTES, length * width);
                kernel.fold(spec, factor, count, buffer, 0, buffer, BLOCK_BYTES, buffer, 2 * BLOCK_BYTES, length);
                BulkCopy.copy(buffer, 2 * BLOCK_BYTES, out, c, length * outWidth);
            }
        }
    }

    private static MemorySegment staging() {
        MemorySegment buffer = STAGING.get();
        if (buffer == null) {
            buffer = Arena.ofAuto().allocate(3 * BLOCK_BYTES, 64);
            STAGING.set(buffer);
        }
        return buffer;
    }
}
