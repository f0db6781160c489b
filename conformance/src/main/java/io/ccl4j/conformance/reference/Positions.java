package io.ccl4j.conformance.reference;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A view as a plain list: for each of its elements, the row-major position of that element in the whole tensor. */
public final class Positions {
    private final long[] shape;
    private final int[] positions;

    private Positions(long[] shape, int[] positions) {
        this.shape = shape;
        this.positions = positions;
    }

    public static Positions all(long... shape) {
        return new Positions(shape, IntStream.range(0, TensorData.count(shape)).toArray());
    }

    public long[] shape() {
        return shape.clone();
    }

    public Positions indexed(int dim, long... ids) {
        long[] sizes = shape();
        sizes[dim] = ids.length;
        int inner = inner(dim);
        int[] chosen = new int[TensorData.count(sizes)];
        Arrays.setAll(
                chosen,
                i -> positions[
                        (int) ((i / inner / ids.length * shape[dim] + ids[i / inner % ids.length]) * inner
                                + i % inner)]);
        return new Positions(sizes, chosen);
    }

    public Positions narrow(int dim, long start, long length) {
        return indexed(dim, LongStream.range(start, start + length).toArray());
    }

    public Positions view(long... sizes) {
        return new Positions(sizes, positions);
    }

    public Positions transpose(int a, int b) {
        long[] sizes = shape();
        sizes[a] = shape[b];
        sizes[b] = shape[a];
        int[] strides = IntStream.range(0, shape.length)
                .map(dim -> inner(dim == a ? b : dim == b ? a : dim))
                .toArray();
        int[] moved = new int[positions.length];
        Arrays.setAll(moved, i -> {
            long index = 0;
            long rest = i;
            for (int dim = sizes.length - 1; dim >= 0; rest /= sizes[dim--]) index += rest % sizes[dim] * strides[dim];
            return positions[(int) index];
        });
        return new Positions(sizes, moved);
    }

    /** The values that the view shows of a whole tensor. */
    public TensorData read(TensorData whole) {
        TensorData part = TensorData.zeros(whole.type(), shape);
        int size = whole.type().byteSize();
        for (int i = 0; i < positions.length; i++)
            System.arraycopy(whole.bytes(), positions[i] * size, part.bytes(), i * size, size);
        return part;
    }

    /** What a whole tensor holds once these values are written through the view. */
    public TensorData write(TensorData whole, TensorData values) {
        byte[] bytes = whole.bytes().clone();
        int size = whole.type().byteSize();
        for (int i = 0; i < positions.length; i++)
            System.arraycopy(values.bytes(), i * size, bytes, positions[i] * size, size);
        return new TensorData(whole.type(), whole.shape(), bytes);
    }

    private int inner(int dim) {
        return TensorData.count(Arrays.copyOfRange(shape, dim + 1, shape.length));
    }
}
