package io.ccl4j.hccl;

import io.ccl4j.bindings.generated.ascend.aclnn_h;
import io.ccl4j.spi.Driver.Strided;
import io.ccl4j.spi.Launch;
import java.util.Arrays;

/**
 * Strided copies on the device, through aclnnInplaceCopy.
 *
 * <p>The operator converts no formats, so both sides are described as flat ND storage with the layout in their strides.
 * Elements are described as integers, which no kernel rounds or canonicalises.
 */
final class StridedCopies {
    private static final int MOST_DIMENSIONS = 8;

    private StridedCopies() {}

    static void enqueue(Strided to, Strided from, long[] sizes, int elementSize, Launch launch) {
        if (elementSize > Long.BYTES) {
            enqueue(inHalves(to), inHalves(from), append(sizes, 2), Long.BYTES, launch);
        } else if (sizes.length > MOST_DIMENSIONS) {
            for (long i = 0; i < sizes[0]; i++)
                enqueue(select(to, i), select(from, i), tail(sizes), elementSize, launch);
        } else {
            try (var target = Described.of(to, sizes, elementSize);
                    var source = Described.of(from, sizes, elementSize)) {
                Aclnn.Plan plan = Aclnn.inplaceCopyGetWorkspaceSize(target.tensor, source.tensor);
                long workspace = plan.workspaceBytes() == 0 ? 0 : launch.deviceScratch(plan.workspaceBytes());
                Aclnn.inplaceCopy(workspace, plan, launch.stream());
            }
        }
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

    /** Owns an aclTensor, which is needed only until its operator has been queued. */
    private record Described(long tensor) implements AutoCloseable {
        static Described of(Strided side, long[] sizes, int elementSize) {
            int type = switch (elementSize) {
                case 1 -> aclnn_h.ACL_INT8();
                case 2 -> aclnn_h.ACL_INT16();
                case 4 -> aclnn_h.ACL_INT32();
                default -> aclnn_h.ACL_INT64();
            };
            return new Described(
                    Aclnn.createTensor(sizes, type, side.strides(), side.offset(), side.elements(), side.address()));
        }

        @Override
        public void close() {
            Aclnn.destroyTensor(tensor);
        }
    }
}
