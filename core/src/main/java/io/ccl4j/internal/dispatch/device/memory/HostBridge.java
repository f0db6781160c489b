package io.ccl4j.internal.dispatch.device.memory;

import io.ccl4j.format.Format;
import io.ccl4j.format.cast.HostCopy;
import io.ccl4j.format.cast.StridedCopy;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Layout;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.Relayout;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Driver;
import java.lang.foreign.MemorySegment;

/** Copies between a dense, native host view and any device view, with the host doing the reordering. */
record HostBridge(Driver driver) {
    private static final HostMemory HOST = HostMemory.INSTANCE;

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
            return;
        }
        try (var scratch = new MemoryScope()) {
            if (from.internal()) {
                Storage mirror = mirror(from.storage(), scratch);
                driver.download(mirror.segment(), from.storage().address());
                HOST.copy(host, new View(mirror, from.layout()));
            } else {
                long[] span = {from.layout().span()};
                Storage mirror = scratch.allocate(HOST, from.dtype(), span, Format.ND);
                driver.download(mirror.segment(), from.address());
                HOST.copy(host, new View(mirror, from.layout().at(0)));
            }
        }
    }

    void write(View to, View host) {
        if (to.isDense()) {
            driver.upload(to.address(), host.segment());
            return;
        }
        try (var scratch = new MemoryScope()) {
            if (to.internal()) {
                Storage mirror = mirror(to.storage(), scratch);
                if (!to.isWhole())
                    driver.download(mirror.segment(), to.storage().address());
                HOST.copy(new View(mirror, to.layout()), host);
                driver.upload(to.storage().address(), mirror.segment());
            } else {
                writeStrided(to, host, scratch.allocateLike(HOST, host).segment());
            }
        }
    }

    /** Writes the view's own elements and no others: those between them may be another running operation's. */
    private void writeStrided(View to, View host, MemorySegment packed) {
        int size = to.dtype().byteSize();
        StridedCopy copy = Relayout.between(to.layout(), host.layout()).simplified();
        long[] inDeviceOrder = Layout.dense(copy.sizes(), size).strides();
        var pack = new StridedCopy(copy.sizes(), copy.sourceStrides(), copy.sourceOffset(), inDeviceOrder, 0);
        HostCopy.run(pack, size, host.storage().segment(), packed);
        StridedCopy runs = new StridedCopy(copy.sizes(), inDeviceOrder, 0, copy.targetStrides(), 0).simplified();
        uploadRuns(to.address(), packed, runs, 0, size);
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

    private static Storage mirror(Storage storage, MemoryScope scratch) {
        View whole = storage.whole();
        return scratch.allocate(HOST, whole.dtype(), whole.shape(), whole.format());
    }
}
