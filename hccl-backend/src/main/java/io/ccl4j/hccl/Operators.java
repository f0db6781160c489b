package io.ccl4j.hccl;

import io.ccl4j.DType;
import io.ccl4j.bindings.generated.ascend.aclnn_h;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Driver.Strided;
import io.ccl4j.spi.Launch;
import java.util.Arrays;
import java.util.function.LongConsumer;

/** Queues copies and arithmetic on the device, through aclnn. */
final class Operators {
    private static final int MOST_DIMENSIONS = 8;

    private Operators() {}

    /**
     * The operator converts no formats, so both sides are described as flat ND storage with the layout in their
     * strides. Elements are described as integers, which no kernel rounds or canonicalises.
     */
    static void copy(Strided to, Strided from, long[] sizes, int elementSize, Launch launch) {
        if (elementSize > Long.BYTES) {
            copy(inHalves(to), inHalves(from), append(sizes, 2), Long.BYTES, launch);
        } else if (sizes.length > MOST_DIMENSIONS) {
            for (long i = 0; i < sizes[0]; i++) copy(select(to, i), select(from, i), tail(sizes), elementSize, launch);
        } else {
            int type = switch (elementSize) {
                case 1 -> aclnn_h.ACL_INT8();
                case 2 -> aclnn_h.ACL_INT16();
                case 4 -> aclnn_h.ACL_INT32();
                default -> aclnn_h.ACL_INT64();
            };
            try (Owned target = tensor(to, sizes, type);
                    Owned source = tensor(from, sizes, type)) {
                Aclnn.inplaceCopy(target.handle, source.handle, launch);
            }
        }
    }

    static void convert(Buffer to, Buffer from, Launch launch) {
        try (Owned target = tensor(to);
                Owned source = tensor(from)) {
            Aclnn.cast(source.handle, type(to.type()), target.handle, launch);
        }
    }

    static void multiply(Buffer buffer, double factor, Launch launch) {
        try (Owned tensor = tensor(buffer);
                var scalar = new Owned(Aclnn.createScalar(factor), Aclnn::destroyScalar)) {
            Aclnn.inplaceMuls(tensor.handle, scalar.handle, launch);
        }
    }

    static void divide(Buffer buffer, int divisor, Launch launch) {
        try (Owned tensor = tensor(buffer);
                var scalar = new Owned(Aclnn.createScalar(divisor), Aclnn::destroyScalar)) {
            Aclnn.inplaceDivs(tensor.handle, scalar.handle, launch);
        }
    }

    private static Owned tensor(Buffer buffer) {
        var all = new Strided(buffer.address(), buffer.count(), 0, new long[] {1});
        return tensor(all, new long[] {buffer.count()}, type(buffer.type()));
    }

    private static Owned tensor(Strided side, long[] sizes, int type) {
        long tensor = Aclnn.createTensor(sizes, type, side.strides(), side.offset(), side.elements(), side.address());
        return new Owned(tensor, Aclnn::destroyTensor);
    }

    private static int type(DType type) {
        return switch (type) {
            case UINT8 -> aclnn_h.ACL_UINT8();
            case INT8 -> aclnn_h.ACL_INT8();
            case INT16 -> aclnn_h.ACL_INT16();
            case INT32 -> aclnn_h.ACL_INT32();
            case FLOAT16 -> aclnn_h.ACL_FLOAT16();
            case BFLOAT16 -> aclnn_h.ACL_BF16();
            case FLOAT32 -> aclnn_h.ACL_FLOAT();
            default -> throw new IllegalArgumentException("no arithmetic on " + type + " runs on the device");
        };
    }

    private static Strided inHalves(Strided side) {
        long[] strides =
                append(Arrays.stream(side.strides()).map(stride -> 2 * stride).toArray(), 1);
        return new Strided(side.address(), 2 * side.elements(), 2 * side.offset(), strides);
    }

    private static Strided select(Strided side, long index) {
        return new Strided(
                side.address(), side.elements(), side.offset() + index * side.strides()[0], tail(side.strides()));
    }

    private static long[] append(long[] values, long last) {
        long[] longer = Arrays.copyOf(values, values.length + 1);
        longer[values.length] = last;
        return longer;
    }

    private static long[] tail(long[] values) {
        return Arrays.copyOfRange(values, 1, values.length);
    }

    /** Owns an aclTensor or an aclScalar, which is needed only until its operator has been queued. */
    private record Owned(long handle, LongConsumer destroy) implements AutoCloseable {
        @Override
        public void close() {
            destroy.accept(handle);
        }
    }
}
