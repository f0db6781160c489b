package io.ccl4j.mesh.ops;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.Tensor;
import java.util.Arrays;

/** A tensor's values in a Java array, widened to doubles or longs. The operands of a method are of the same kind. */
sealed interface WidenedValues {
    static WidenedValues of(Tensor tensor) {
        return tensor.dtype().isInteger() ? Integers.of(tensor) : Reals.of(tensor);
    }

    static WidenedValues zerosLike(Tensor tensor) {
        if (tensor.numel() > Integer.MAX_VALUE / Long.BYTES) {
            throw new CclException("a result of " + tensor.numel() + " elements is too large for the host engine");
        }
        int count = (int) tensor.numel();
        return tensor.dtype().isInteger() ? new Integers(new long[count]) : new Reals(new double[count]);
    }

    int count();

    /** {@code this[at] += from[index]}. */
    void add(int at, WidenedValues from, int index);

    /** {@code this[at + i] += scales[scale] * from[start + i]}, for each i below {@code length}. */
    void addScaled(int at, WidenedValues scales, int scale, WidenedValues from, int start, int length);

    /** Narrows the values to the tensor's type. */
    void writeTo(Tensor out);

    private static void copy(Tensor out, Tensor flat) {
        try (flat) {
            out.copyFrom(flat.view(out.shape()));
        }
    }

    final class Reals implements WidenedValues {
        private final double[] values;

        private Reals(double[] values) {
            this.values = values;
        }

        private static Reals of(Tensor tensor) {
            if (tensor.dtype() == DType.FLOAT64) return new Reals(tensor.toDoubleArray());
            float[] narrow = tensor.toFloatArray();
            double[] values = new double[narrow.length];
            Arrays.setAll(values, i -> narrow[i]);
            return new Reals(values);
        }

        @Override
        public int count() {
            return values.length;
        }

        @Override
        public void add(int at, WidenedValues from, int index) {
            values[at] += ((Reals) from).values[index];
        }

        @Override
        public void addScaled(int at, WidenedValues scales, int scale, WidenedValues from, int start, int length) {
            double factor = ((Reals) scales).values[scale];
            double[] source = ((Reals) from).values;
            for (int i = 0; i < length; i++) values[at + i] += factor * source[start + i];
        }

        @Override
        public void writeTo(Tensor out) {
            if (out.dtype() == DType.FLOAT64) {
                copy(out, Device.cpu().wrap(values));
                return;
            }
            float[] narrow = new float[values.length];
            for (int i = 0; i < narrow.length; i++) narrow[i] = (float) values[i];
            Device cpu = Device.cpu();
            copy(out, out.dtype() == DType.FLOAT32 ? cpu.wrap(narrow) : cpu.tensor(out.dtype(), narrow));
        }
    }

    /** Wrapping sums and products depend on the low bits alone, so signed and unsigned types are treated alike. */
    final class Integers implements WidenedValues {
        private final long[] values;

        private Integers(long[] values) {
            this.values = values;
        }

        private static Integers of(Tensor tensor) {
            int width = tensor.dtype().byteSize();
            byte[] bytes = tensor.toRawBytes();
            long[] values = new long[bytes.length / width];
            for (int i = 0; i < bytes.length; i++) values[i / width] |= (bytes[i] & 0xFFL) << (i % width * Byte.SIZE);
            return new Integers(values);
        }

        @Override
        public int count() {
            return values.length;
        }

        @Override
        public void add(int at, WidenedValues from, int index) {
            values[at] += ((Integers) from).values[index];
        }

        @Override
        public void addScaled(int at, WidenedValues scales, int scale, WidenedValues from, int start, int length) {
            long factor = ((Integers) scales).values[scale];
            long[] source = ((Integers) from).values;
            for (int i = 0; i < length; i++) values[at + i] += factor * source[start + i];
        }

        @Override
        public void writeTo(Tensor out) {
            int width = out.dtype().byteSize();
            byte[] bytes = new byte[values.length * width];
            for (int i = 0; i < bytes.length; i++) bytes[i] = (byte) (values[i / width] >>> (i % width * Byte.SIZE));
            copy(out, Device.cpu().fromRawBytes(out.dtype(), bytes));
        }
    }
}
