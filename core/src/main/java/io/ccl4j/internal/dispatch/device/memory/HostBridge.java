package io.ccl4j.internal.dispatch.device.memory;

import io.ccl4j.format.Format;
import io.ccl4j.format.cast.HostCopy;
import io.ccl4j.format.cast.StorageLayout;
import io.ccl4j.format.cast.StridedCopy;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Layout;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.Relayout;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Driver;
import java.lang.foreign.MemorySegment;

/**
 * Copies between a dense, native host view and a device view that is not indexed, with the host doing the reordering.
 * It writes the view's own elements and no others, since those between them may be another thread's.
 */
record HostBridge(Driver driver) {
    private static final HostMemory HOST = HostMemory.INSTANCE;

    /** Downloading a gap of up to this many bytes costs less than one more call. */
    private static final long CHEAP_GAP = 16 << 10;

    /** Copies within the device. */
    void copy(View to, View from) {
        try (var scratch = new MemoryScope()) {
            View host = scratch.allocateLike(HOST, from);
            read(host, from);
            write(to, host);
        }
    }

    void read(View host, View from) {
        if (from.isDense()) {
            driver.download(host.segment(), from.address());
        } else if (from.coversBatches()) {
            try (var scratch = new MemoryScope()) {
                View mirror = mirror(from, scratch);
                driver.download(mirror.storage().segment(), from.slots().address());
                HOST.copy(host, mirror);
            }
        } else {
            for (StridedCopy piece : Relayout.pieces(host, from))
                readStrided(piece.reversed().simplified().reversed(), host.storage(), from.storage());
        }
    }

    void write(View to, View host) {
        if (to.isDense()) {
            driver.upload(to.address(), host.segment());
            return;
        }
        try (var scratch = new MemoryScope()) {
            if (to.coversBatches()) {
                View mirror = mirror(to, scratch);
                HOST.copy(mirror, host);
                driver.upload(to.slots().address(), mirror.storage().segment());
            } else {
                MemorySegment packed = scratch.allocateLike(HOST, host).segment();
                for (StridedCopy piece : Relayout.pieces(to, host))
                    writeStrided(piece.simplified(), to.storage(), host.storage(), packed);
            }
        }
    }

    /** The copy's dimensions are ordered by falling source stride. */
    private void readStrided(StridedCopy copy, Storage host, Storage from) {
        int size = from.dtype().byteSize();
        long[] sizes = copy.sizes();
        long[] strides = copy.sourceStrides();
        long span = 1;
        int outerGap = -1;
        for (int dim = sizes.length - 1; dim >= 0; dim--) {
            if (sizes[dim] > 1 && (strides[dim] - span) * size > CHEAP_GAP) outerGap = dim;
            span += (sizes[dim] - 1) * strides[dim];
        }
        if (outerGap >= 0) {
            for (long i = 0; i < sizes[outerGap]; i++) readStrided(copy.narrowed(outerGap, i, 1), host, from);
            return;
        }
        try (var scratch = new MemoryScope()) {
            MemorySegment mirror = scratch.allocate(HOST, from.dtype(), new long[] {span}, Format.ND)
                    .segment();
            driver.download(mirror, from.address() + copy.sourceOffset() * size);
            var unpack = new StridedCopy(sizes, strides, 0, copy.targetStrides(), copy.targetOffset());
            HostCopy.run(unpack, size, mirror, host.segment());
        }
    }

    /** The copy's dimensions are ordered by falling target stride. */
    private void writeStrided(StridedCopy copy, Storage to, Storage host, MemorySegment scratch) {
        int size = to.dtype().byteSize();
        MemorySegment packed = scratch.asSlice(0, copy.elements() * size);
        long[] inDeviceOrder = Layout.dense(copy.sizes(), size).strides();
        var pack = new StridedCopy(copy.sizes(), copy.sourceStrides(), copy.sourceOffset(), inDeviceOrder, 0);
        HostCopy.run(pack, size, host.segment(), packed);
        StridedCopy runs = new StridedCopy(copy.sizes(), inDeviceOrder, 0, copy.targetStrides(), 0).simplified();
        uploadRuns(to.address() + copy.targetOffset() * size, packed, runs, 0, size);
    }

    private void uploadRuns(long address, MemorySegment packed, StridedCopy runs, int dim, int size) {
        long[] strides = runs.targetStrides();
        long pitch = strides[dim] * size;
        long count = runs.sizes()[dim];
        long piece = packed.byteSize() / count;
        if (dim == strides.length - 1 || (dim == strides.length - 2 && strides[dim + 1] == 1)) {
            if (pitch <= piece) driver.upload(address, packed);
            else driver.uploadRows(address, pitch, packed, piece);
            return;
        }
        for (long i = 0; i < count; i++) {
            uploadRuns(address + i * pitch, packed.asSlice(i * piece, piece), runs, dim + 1, size);
        }
    }

    /** Host scratch that holds the batches of the view as the device does. */
    private static View mirror(View view, MemoryScope scratch) {
        StorageLayout stored = view.storage().stored();
        long[] shape = stored.shapeOfBatches(view.numel() / stored.batchElements());
        return new View(
                scratch.allocate(HOST, view.dtype(), shape, view.format()),
                view.layout().at(0));
    }
}
