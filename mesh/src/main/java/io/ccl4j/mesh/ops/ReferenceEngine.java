package io.ccl4j.mesh.ops;

import io.ccl4j.DType;
import io.ccl4j.Tensor;
import java.util.Arrays;

/** The engine behind {@link Engine#host()}: plain loops over {@link WidenedValues}. */
enum ReferenceEngine implements Engine {
    INSTANCE;

    @Override
    public boolean supports(DType type) {
        return type.isFloatingPoint() || type.isInteger();
    }

    @Override
    public void matmul(Tensor out, Tensor a, Tensor b) {
        WidenedValues left = WidenedValues.of(a);
        WidenedValues right = WidenedValues.of(b);
        WidenedValues result = WidenedValues.zerosLike(out);
        long[] batches = batches(out);
        int rows = (int) out.shape()[batches.length];
        int columns = (int) out.shape()[batches.length + 1];
        int inner = (int) a.shape()[a.shape().length - 1];
        for (int batch = 0; batch < result.count() / (rows * columns); batch++) {
            int leftStart = broadcastIndex(batch, batches, batches(a)) * rows * inner;
            int rightStart = broadcastIndex(batch, batches, batches(b)) * inner * columns;
            for (int row = 0; row < rows; row++) {
                int at = (batch * rows + row) * columns;
                for (int k = 0; k < inner; k++) {
                    result.addScaled(at, left, leftStart + row * inner + k, right, rightStart + k * columns, columns);
                }
            }
        }
        result.writeTo(out);
    }

    @Override
    public void add(Tensor out, Tensor a, Tensor b) {
        WidenedValues result = WidenedValues.zerosLike(out);
        long[] outShape = out.shape();
        for (Tensor operand : new Tensor[] {a, b}) {
            WidenedValues values = WidenedValues.of(operand);
            long[] shape = operand.shape();
            for (int at = 0; at < result.count(); at++) result.add(at, values, broadcastIndex(at, outShape, shape));
        }
        result.writeTo(out);
    }

    @Override
    public void sum(Tensor out, Tensor in) {
        WidenedValues values = WidenedValues.of(in);
        WidenedValues result = WidenedValues.zerosLike(out);
        long[] inShape = in.shape();
        long[] outShape = out.shape();
        for (int at = 0; at < values.count(); at++) result.add(broadcastIndex(at, inShape, outShape), values, at);
        result.writeTo(out);
    }

    private static long[] batches(Tensor matrices) {
        return Arrays.copyOf(matrices.shape(), matrices.shape().length - 2);
    }

    /** The row-major index in {@code small} that broadcasts to {@code index} in {@code large}. */
    private static int broadcastIndex(int index, long[] large, long[] small) {
        long rest = index;
        long result = 0;
        long stride = 1;
        for (int back = 1; back <= small.length; back++) {
            long size = large[large.length - back];
            if (small[small.length - back] > 1) {
                result += rest % size * stride;
                stride *= size;
            }
            rest /= size;
        }
        return (int) result;
    }
}
