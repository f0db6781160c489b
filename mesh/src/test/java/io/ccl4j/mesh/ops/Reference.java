package io.ccl4j.mesh.ops;

import io.ccl4j.mesh.Global;
import java.util.Arrays;
import java.util.stream.IntStream;

/** The operators by their definitions, on global tensors. */
final class Reference {
    private Reference() {}

    static Global matmul(Global a, Global b, long... shape) {
        int last = shape.length - 1;
        return Global.of(shape, index -> {
            long[] left = index.clone();
            long[] right = index.clone();
            double sum = 0;
            for (long k = 0; k < a.shape()[a.shape().length - 1]; k++) {
                left[last] = k;
                right[last - 1] = k;
                sum += a.at(left) * b.at(right);
            }
            return sum;
        });
    }

    static Global add(Global a, Global b, long... shape) {
        return Global.of(shape, index -> a.at(index) + b.at(index));
    }

    /** Over one dimension, or over all if it is null. */
    static Global sum(Global a, Integer dim) {
        if (dim == null) return a.shape().length == 0 ? a : sum(sum(a, 0), null);
        long[] shape = IntStream.range(0, a.shape().length)
                .filter(each -> each != dim)
                .mapToLong(each -> a.shape()[each])
                .toArray();
        return Global.of(shape, index -> {
            long[] from = Arrays.copyOf(index, index.length + 1);
            System.arraycopy(index, dim, from, dim + 1, index.length - dim);
            double sum = 0;
            for (from[dim] = 0; from[dim] < a.shape()[dim]; from[dim]++) sum += a.at(from);
            return sum;
        });
    }
}
