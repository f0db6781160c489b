package io.ccl4j.hccl;

import io.ccl4j.DType;
import io.ccl4j.bindings.generated.ascend.aclnn_h;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Driver.Blocks;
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
            int type = integerOf(elementSize);
            try (Owned target = tensor(to, sizes, type);
                    Owned source = tensor(from, sizes, type)) {
                Aclnn.inplaceCopy(target.handle, source.handle, launch);
            }
        }
    }

    /** Blocks are described as rows of int32 where they can be, since every chip moves those on its fast cores. */
    static void copyBlocks(Blocks blocks, Launch launch) {
        int size = (int) Long.lowestOneBit(blocks.pool() | blocks.packed() | blocks.blockBytes() | Integer.BYTES);
        long count = blocks.ids().length;
        try (Owned index = tensor(new Buffer(launch.deviceIndex(blocks.ids()), count, DType.INT64));
                Owned pool = matrix(blocks.pool(), blocks.poolBlocks(), blocks.blockBytes() / size, size);
                Owned packed = matrix(blocks.packed(), count, blocks.blockBytes() / size, size)) {
            if (blocks.intoPool()) Aclnn.inplaceIndexCopy(pool.handle, index.handle, packed.handle, launch);
            else Aclnn.indexSelect(pool.handle, index.handle, packed.handle, launch);
        }
    }

    /**
     * The cast operator cuts off a fraction and leaves overflows undefined, so it makes no integer from a float.
     *
     * @param ieee whether the chip knows bfloat16, infinities and NaN
     */
    static boolean converts(DType from, DType to, boolean ieee) {
        if (keepsLowBytes(from, to)) return true;
        return switch (from) {
            case BOOL, UINT8, INT8, INT16, INT32 ->
                switch (to) {
                    case INT16, INT32, INT64 -> true;
                    case FLOAT32 -> from != DType.INT32 || ieee;
                    case FLOAT16 -> from.byteSize() == 1;
                    case BFLOAT16 -> from.byteSize() == 1 && ieee;
                    default -> false;
                };
            case FLOAT16, BFLOAT16, FLOAT32 ->
                ieee
                        && switch (to) {
                            case FLOAT16, BFLOAT16, FLOAT32 -> true;
                            case FLOAT64 -> from == DType.FLOAT32;
                            default -> false;
                        };
            case FLOAT64 -> to == DType.FLOAT32 && ieee;
            default -> false;
        };
    }

    static void convert(Buffer to, Buffer from, Launch launch) {
        if (keepsLowBytes(from.type(), to.type())) {
            long step = from.byteSize() / to.byteSize();
            copy(
                    new Strided(to.address(), to.count(), 0, new long[] {1}),
                    new Strided(from.address(), to.count() * step, 0, new long[] {step}),
                    new long[] {to.count()},
                    to.type().byteSize(),
                    launch);
            return;
        }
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

    /** A strided copy of the low bytes wraps on every chip, which the cast operator does not promise. */
    private static boolean keepsLowBytes(DType from, DType to) {
        return (from.isInteger() || from == DType.BOOL) && to.isInteger() && to.byteSize() <= from.byteSize();
    }

    private static int integerOf(int bytes) {
        return switch (bytes) {
            case 1 -> aclnn_h.ACL_INT8();
            case 2 -> aclnn_h.ACL_INT16();
            case 4 -> aclnn_h.ACL_INT32();
            default -> aclnn_h.ACL_INT64();
        };
    }

    private static Owned matrix(long address, long rows, long columns, int elementSize) {
        var all = new Strided(address, rows * columns, 0, new long[] {columns, 1});
        return tensor(all, new long[] {rows, columns}, integerOf(elementSize));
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
            case BOOL, UINT8 -> aclnn_h.ACL_UINT8();
            case INT8 -> aclnn_h.ACL_INT8();
            case INT16 -> aclnn_h.ACL_INT16();
            case INT32 -> aclnn_h.ACL_INT32();
            case INT64 -> aclnn_h.ACL_INT64();
            case FLOAT16 -> aclnn_h.ACL_FLOAT16();
            case BFLOAT16 -> aclnn_h.ACL_BF16();
            case FLOAT32 -> aclnn_h.ACL_FLOAT();
            case FLOAT64 -> aclnn_h.ACL_DOUBLE();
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
