package io.ccl4j.internal.tensor;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import java.lang.foreign.MemorySegment;

/** Moves a view's logical values to and from Java's arrays and numbers. The caller has pinned the view. */
public final class Values {
    private static final int LARGEST_ARRAY = Integer.MAX_VALUE - 8;

    private Values() {}

    public static int arrayLength(long elements) {
        if (elements > LARGEST_ARRAY) {
            throw new CclException(elements + " elements do not fit in a Java array; use copyTo(MemorySegment)");
        }
        return (int) elements;
    }

    /** Fills {@code target} with the view's values as {@code type}, or throws at the first that would change. */
    public static void read(View view, DType type, MemorySegment target) {
        if (type == view.dtype()) {
            Copies.copy(Storage.wrap(target, type, view.shape()).whole(), view);
            return;
        }
        try (var scratch = new MemoryScope()) {
            var from = new Elements(
                    view.dtype(), scratch.copyOf(HostMemory.INSTANCE, view).segment());
            var to = new Elements(type, target);
            for (long i = 0; i < from.count(); i++) {
                Number value = from.get(i);
                if (from.imaginary(i) != 0 || !to.set(i, value) || !Elements.isSame(to.get(i), value)) {
                    throw new CclException("element " + i + " of the " + view.dtype() + " tensor is "
                            + TensorPrinter.element(from, i) + ", which " + type
                            + " cannot hold exactly; ask for a wider type, or for toRawBytes()");
                }
            }
        }
    }

    /** Writes floats as the view's type. */
    public static void write(View view, float[] values) {
        try (var scratch = new MemoryScope()) {
            View host = scratch.allocateLike(HostMemory.INSTANCE, view);
            var elements = new Elements(view.dtype(), host.segment());
            for (int i = 0; i < values.length; i++) set(elements, i, values[i]);
            Copies.copy(view, host);
        }
    }

    public static void fill(View view, Number value) {
        var element = MemorySegment.ofArray(new byte[view.dtype().byteSize()]);
        set(new Elements(view.dtype(), element), 0, value);
        Copies.fill(view, element);
    }

    private static void set(Elements elements, long index, Number value) {
        if (!elements.set(index, value)) throw new IllegalArgumentException(elements.type() + " cannot hold " + value);
    }
}
