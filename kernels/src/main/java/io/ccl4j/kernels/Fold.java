package io.ccl4j.kernels;

import io.ccl4j.kernels.Routines.Routine;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The passes of one reduction, in the C library or in its twin. Any number of threads may use it at once. */
public final class Fold {
    private final ElementType type;
    private final Operator operator;
    private final long factor;
    private final int width;
    private final int partialWidth;

    /**
     * Makes the fold of an operator that has a meaning for the type.
     *
     * @param operator for bools, a bitwise one
     * @param factor the bits of the factor of {@link Operator#PREMUL_SUM}, in the accumulator's type and sign-extended
     */
    public Fold(ElementType type, Operator operator, long factor) {
        boolean bitwise = operator == Operator.BAND || operator == Operator.BOR || operator == Operator.BXOR;
        if (bitwise ? type.isFloating() : type == ElementType.BOOL) {
            throw new IllegalArgumentException("no kernel computes " + operator + " of " + type);
        }
        this.type = type;
        this.operator = operator;
        this.factor = factor;
        this.width = type.width;
        this.partialWidth = FoldSpec.partialWidth(type, operator);
    }

    /** Returns the bytes in an element. */
    public int width() {
        return width;
    }

    /** Returns the bytes in a partial result. */
    public int partialWidth() {
        return partialWidth;
    }

    /**
     * Runs one pass, and makes no garbage. The segments are of any kind and alignment, and each comes with the offset
     * of its first element. An output is exactly one of the inputs, or overlaps neither.
     *
     * @param count the number of inputs in the whole reduction
     * @param left input 0, or the partial results if the pass reads those
     * @param right the input that the pass adds
     * @param copy a second output for a pass that writes the result, or null
     */
    public void run(
            Pass pass,
            int count,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment out,
            long outAt,
            @Nullable MemorySegment copy,
            long copyAt,
            long elements) {
        boolean inFile = MappedFiles.contain(left)
                || MappedFiles.contain(right)
                || MappedFiles.contain(out)
                || (copy != null && MappedFiles.contain(copy));
        Routines routines = KernelLibrary.routinesFor(elements * width, inFile);
        run(routines, pass, count, left, leftAt, right, rightAt, out, outAt, copy, copyAt, elements);
    }

    /** Runs the pass in these routines, or in the twin if there are none. */
    @SuppressWarnings("EnumOrdinal") // The C library has the same enums.
    void run(
            @Nullable Routines routines,
            Pass pass,
            int count,
            MemorySegment left,
            long leftAt,
            MemorySegment right,
            long rightAt,
            MemorySegment out,
            long outAt,
            @Nullable MemorySegment copy,
            long copyAt,
            long elements) {
        if (routines == null) {
            FoldTwin.of(type, operator, pass).run(factor, count, left, leftAt, right, rightAt, out, outAt, elements);
            if (copy != null) BulkCopy.copy(out, outAt, copy, copyAt, elements * width);
            return;
        }
        if (count < 1) throw new IllegalArgumentException("a reduction needs at least one input");
        long leftWidth = pass.readsPartials() ? partialWidth : width;
        long outWidth = pass.writesPartials() ? partialWidth : width;
        Routines.checkRange(left, leftAt, Math.multiplyExact(elements, leftWidth), false);
        Routines.checkRange(right, rightAt, elements * width, false);
        Routines.checkRange(out, outAt, Math.multiplyExact(elements, outWidth), true);
        if (copy != null) Routines.checkRange(copy, copyAt, elements * outWidth, true);
        long spec = type.ordinal() | (operator.ordinal() << 8) | (pass.ordinal() << 16) | (copy == null ? 0 : 1 << 24);
        for (long done = 0; done < elements; done += Routines.CALL_STEPS) {
            routines.call(
                    Routine.FOLD,
                    left,
                    leftAt + done * leftWidth,
                    right,
                    rightAt + done * width,
                    out,
                    outAt + done * outWidth,
                    copy == null ? MemorySegment.NULL : copy,
                    copyAt + done * width,
                    Math.min(Routines.CALL_STEPS, elements - done),
                    spec,
                    factor,
                    count);
        }
    }
}
