package io.ccl4j.nccl;

import io.ccl4j.bindings.generated.cuda.CUDA_MEMCPY2D;
import io.ccl4j.bindings.generated.cuda.cuda_h;
import io.ccl4j.nccl.RowPlan.Axis;
import io.ccl4j.spi.Driver.Strided;
import io.ccl4j.spi.Launch;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Queues strided copies as the driver's two-dimensional ones, whose rows are at most {@code largestPitch} apart. */
record RowCopies(long largestPitch) {
    /** Returns false if the host should do it. */
    boolean copy(Strided to, Strided from, long[] sizes, int elementSize, Launch launch) {
        RowPlan plan = RowPlan.of(to, from, sizes, elementSize, largestPitch);
        if (!plan.beatsTheHost()) return false;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment copy = describe(arena, cuda_h.CU_MEMORYTYPE_DEVICE(), plan.width(), plan.rows());
            for (long call = 0, count = plan.callCount(); call < count; call++) {
                long target = to.address() + to.offset() * elementSize;
                long source = from.address() + from.offset() * elementSize;
                long index = call;
                for (Axis axis : plan.calls()) {
                    target += index % axis.size() * axis.toPitch();
                    source += index % axis.size() * axis.fromPitch();
                    index /= axis.size();
                }
                if (plan.rows().size() == 1) {
                    Cuda.memcpyDtoDAsync(target, source, plan.width(), launch.stream());
                    continue;
                }
                CUDA_MEMCPY2D.dstDevice(copy, target);
                CUDA_MEMCPY2D.srcDevice(copy, source);
                if (!Cuda.memcpy2DAsync(copy, launch.stream())) return false;
            }
            return true;
        }
    }

    /** Cuts {@code from} into rows of {@code width} and writes them {@code pitch} apart. */
    void upload(long to, long pitch, MemorySegment from, long width, long stream) {
        long rows = from.byteSize() / width;
        if (pitch <= largestPitch) {
            try (Arena arena = Arena.ofConfined()) {
                MemorySegment copy = describe(arena, cuda_h.CU_MEMORYTYPE_HOST(), width, new Axis(rows, pitch, width));
                CUDA_MEMCPY2D.dstDevice(copy, to);
                CUDA_MEMCPY2D.srcHost(copy, from);
                if (Cuda.memcpy2DAsync(copy, stream)) return;
            }
        }
        for (long row = 0; row < rows; row++) {
            Cuda.memcpyHtoDAsync(to + row * pitch, from.asSlice(row * width, width), stream);
        }
    }

    /** All of a copy to the device but its two addresses. */
    private static MemorySegment describe(Arena arena, int sourceType, long width, Axis rows) {
        MemorySegment copy = CUDA_MEMCPY2D.allocate(arena);
        CUDA_MEMCPY2D.srcMemoryType(copy, sourceType);
        CUDA_MEMCPY2D.srcPitch(copy, rows.fromPitch());
        CUDA_MEMCPY2D.dstMemoryType(copy, cuda_h.CU_MEMORYTYPE_DEVICE());
        CUDA_MEMCPY2D.dstPitch(copy, rows.toPitch());
        CUDA_MEMCPY2D.WidthInBytes(copy, width);
        CUDA_MEMCPY2D.Height(copy, rows.size());
        return copy;
    }
}
