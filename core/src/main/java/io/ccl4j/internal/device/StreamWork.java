package io.ccl4j.internal.device;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.format.cast.StridedCopy;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Relayout;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Driver.Strided;
import io.ccl4j.spi.Launch;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Work that happens in order: on a stream where the device can do it, and otherwise on the host once the stream is idle.
 * Whoever made it closes {@code scratch} when the stream has passed that work.
 */
final class StreamWork implements Launch {
    final Driver driver;

    private final Memory memory;
    private final long stream;
    private final Scratch scratch;
    private final Runnable awaitStream;
    private final List<Storage> lent = new ArrayList<>();
    private final List<Storage> spare = new ArrayList<>();
    private boolean blocked;
    private boolean declined;
    private volatile boolean onHost;

    StreamWork(Driver driver, Memory memory, long stream, Scratch scratch, Runnable awaitStream) {
        this.driver = driver;
        this.memory = memory;
        this.stream = stream;
        this.scratch = scratch;
        this.awaitStream = awaitStream;
    }

    static Buffer buffer(View dense) {
        return new Buffer(dense.address(), dense.numel(), dense.dtype());
    }

    /** Whatever queues work asks for it. */
    @Override
    public long stream() {
        if (blocked) onHost = false;
        return stream;
    }

    @Override
    public long deviceScratch(long bytes) {
        return borrow(memory, bytes).address();
    }

    @Override
    public MemorySegment hostScratch(long bytes) {
        return bytes(HostMemory.INSTANCE, bytes).segment().fill((byte) 0);
    }

    /** Whether it had to wait for the stream. */
    boolean hasBlocked() {
        return blocked;
    }

    /** Whether the host is doing a part now, which needs no peer. */
    boolean isOnHost() {
        return onHost;
    }

    /** Takes device scratch now, for later. */
    void reserve(long bytes) {
        if (bytes > 0) spare.add(bytes(memory, bytes));
    }

    /** Lets later work have the device scratch and the downloads of earlier work, which the stream runs first. */
    void recycle() {
        if (lent.isEmpty()) return;
        spare.addAll(lent);
        lent.clear();
    }

    Buffer scratch(DType type, long count) {
        return new Buffer(deviceScratch(count * type.byteSize()), count, type);
    }

    /** The same bytes, as a type that communicators take. */
    Buffer carried(Buffer buffer) {
        if (driver.carries(buffer.type())) return buffer;
        return buffer.as(
                switch (buffer.type()) {
                    case COMPLEX64 -> DType.FLOAT32;
                    case COMPLEX128 -> DType.FLOAT64;
                    default -> DType.UINT8;
                });
    }

    void copy(View to, View from) {
        if (tryCopy(to, from)) return;
        block();
        Copies.copy(to, from);
    }

    /** Queues a copy, or returns false if the driver declines. What it has queued by then does no harm. */
    boolean tryCopy(View to, View from) {
        declined = !driver.hasStridedCopy();
        if (!declined) Relayout.copy(to, from, this::move, scratch);
        return !declined;
    }

    /** Copies each element or, if those of {@code to} are narrower, its low bytes. */
    void copy(Buffer to, Buffer from) {
        if (to.count() == 0 || to.equals(from)) return;
        if (driver.hasStridedCopy()) {
            long step = from.byteSize() / to.byteSize();
            driver.copyStrided(
                    new Strided(to.address(), to.count(), 0, new long[] {1}),
                    new Strided(from.address(), to.count() * step, 0, new long[] {step}),
                    new long[] {to.count()},
                    to.type().byteSize(),
                    this);
        } else {
            block();
            driver.copy(to.address(), from.address(), to.byteSize());
        }
    }

    MemorySegment download(Buffer from) {
        MemorySegment host =
                borrow(HostMemory.INSTANCE, from.byteSize()).segment().asSlice(0, from.byteSize());
        block();
        driver.download(host, from.address());
        return host;
    }

    void upload(Buffer to, MemorySegment from) {
        block();
        driver.upload(to.address(), from);
    }

    private void block() {
        blocked = true;
        onHost = false;
        awaitStream.run();
        onHost = true;
    }

    private void move(StridedCopy described, Storage to, Storage from) {
        if (declined) return;
        StridedCopy copy = described.simplified();
        declined = !driver.copyStrided(
                new Strided(to.address(), to.stored().storageElements(), copy.targetOffset(), copy.targetStrides()),
                new Strided(from.address(), from.stored().storageElements(), copy.sourceOffset(), copy.sourceStrides()),
                copy.sizes(),
                to.dtype().byteSize(),
                this);
        // Views are copied before and after all else, so only this copy's workspace is still needed.
        recycle();
    }

    private Storage borrow(Memory where, long bytes) {
        Storage storage = spare.stream()
                .filter(each -> each.memory().equals(where) && each.byteSize() >= bytes)
                .min(Comparator.comparingLong(Storage::byteSize))
                .orElseGet(() -> bytes(where, bytes));
        spare.remove(storage);
        lent.add(storage);
        return storage;
    }

    private Storage bytes(Memory where, long bytes) {
        return scratch.own(Storage.allocate(where, DType.UINT8, new long[] {bytes}, Format.ND));
    }
}
