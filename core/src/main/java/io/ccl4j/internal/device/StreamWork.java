package io.ccl4j.internal.device;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.format.cast.StridedCopy;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Relayout;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Driver.Strided;
import io.ccl4j.spi.Launch;
import java.lang.foreign.MemorySegment;

/** Queues work on a stream. Whoever made it closes {@code scratch} once the stream has passed that work. */
record StreamWork(Driver driver, Memory memory, long stream, Scratch scratch) implements Launch {
    @Override
    public long deviceScratch(long bytes) {
        return bytes(memory, bytes).address();
    }

    @Override
    public MemorySegment hostScratch(long bytes) {
        return bytes(HostMemory.INSTANCE, bytes).segment().fill((byte) 0);
    }

    /** Queues a copy between any two views, on a driver that has strided copies. */
    void copy(View to, View from) {
        Relayout.copy(to, from, this::move, scratch);
    }

    private void move(StridedCopy described, Storage to, Storage from) {
        StridedCopy copy = described.simplified();
        driver.copyStrided(
                new Strided(to.address(), to.stored().storageElements(), copy.targetOffset(), copy.targetStrides()),
                new Strided(from.address(), from.stored().storageElements(), copy.sourceOffset(), copy.sourceStrides()),
                copy.sizes(),
                to.dtype().byteSize(),
                this);
    }

    private Storage bytes(Memory where, long bytes) {
        return scratch.own(Storage.allocate(where, DType.UINT8, new long[] {bytes}, Format.ND));
    }
}
