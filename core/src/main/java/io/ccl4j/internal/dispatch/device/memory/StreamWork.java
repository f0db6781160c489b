package io.ccl4j.internal.dispatch.device.memory;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.format.cast.StridedCopy;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.Relayout;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.StoredBlocks;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Driver.Strided;
import io.ccl4j.spi.Launch;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Work that happens in order: on a stream where the device can do it, and otherwise on the host once the stream is
 * idle. Its owner closes the scratch scope once the stream has finished that work.
 */
public final class StreamWork implements Launch {
    private final Driver driver;

    private final Memory memory;
    private final StreamHandle stream;
    private final MemoryScope scratch;

    private final List<Storage> lent = new ArrayList<>();
    private final List<Storage> spare = new ArrayList<>();
    private final List<Storage> forIndices = new ArrayList<>();

    private boolean declined;
    private volatile boolean onHost;

    public StreamWork(Driver driver, Memory memory, StreamHandle stream, MemoryScope scratch) {
        this.driver = driver;
        this.memory = memory;
        this.stream = stream;
        this.scratch = scratch;
    }

    public static Buffer buffer(View dense) {
        return new Buffer(dense.address(), dense.numel(), dense.dtype());
    }

    public Driver driver() {
        return driver;
    }

    /** The caller is about to queue work, so the host's part, if there was one, is over. */
    @Override
    public long stream() {
        if (onHost) onHost = false;
        return stream.handle();
    }

    @Override
    public long deviceScratch(long bytes) {
        return borrow(memory, bytes).address();
    }

    /** The upload does not wait for the stream, so it goes to memory that no earlier work has had. */
    @Override
    public long deviceIndex(long[] values) {
        long bytes = (long) values.length * Long.BYTES;
        Storage index = takeSmallest(forIndices, memory, bytes);
        try (Arena arena = Arena.ofConfined()) {
            driver.upload(index.address(), arena.allocateFrom(JAVA_LONG, values));
        }
        return index.address();
    }

    @Override
    public MemorySegment hostScratch(long bytes) {
        return bytes(HostMemory.INSTANCE, bytes).segment().fill((byte) 0);
    }

    /** Forgets the scratch, whose scope is about to be closed, so that this object can serve another call. */
    public void reset() {
        lent.clear();
        spare.clear();
        forIndices.clear();
    }

    /** Whether the host is doing a part now, which needs no peer. */
    public boolean isOnHost() {
        return onHost;
    }

    /** Takes device scratch now, for later. */
    public void reserve(long bytes) {
        if (bytes > 0) spare.add(bytes(memory, bytes));
    }

    /** Takes the workspace for copies of up to this many bytes, which is about as large as what they copy. */
    public void reserveForCopies(long bytes) {
        if (driver.hasStridedCopy()) reserve(bytes);
    }

    /** Takes the memory for an {@linkplain #deviceIndex index} now, for later. */
    public void reserveIndex(long bytes) {
        if (bytes > 0) forIndices.add(bytes(memory, bytes));
    }

    /** Lets later work use the scratch of earlier work again. That is safe because the stream runs them in order. */
    public void recycle() {
        if (lent.isEmpty()) return;
        spare.addAll(lent);
        lent.clear();
    }

    public Buffer scratch(DType type, long count) {
        return new Buffer(deviceScratch(count * type.byteSize()), count, type);
    }

    /** The same bytes, as a type that communicators take. */
    public Buffer asWireType(Buffer buffer) {
        if (driver.carries(buffer.type())) return buffer;
        return buffer.as(
                switch (buffer.type()) {
                    case COMPLEX64 -> DType.FLOAT32;
                    case COMPLEX128 -> DType.FLOAT64;
                    default -> DType.UINT8;
                });
    }

    public void copy(View to, View from) {
        if (to.isIndexed() || from.isIndexed()) {
            copyIndexed(to, from);
        } else if (!tryCopy(to, from)) {
            switchToHost();
            Copies.copy(to, from);
        }
    }

    /** Moves the blocks as they are stored, and changes their format or order in a second copy if it must. */
    private void copyIndexed(View to, View from) {
        boolean intoPool = to.isIndexed();
        View other = intoPool ? from : to;
        StoredBlocks blocks = (intoPool ? to : from).storedBlocks();
        if (blocks == null) {
            Copies.eachRun(to, from, this::copy);
        } else if (!blocks.arePackedIn(other)) {
            View packed = blocks.allocatePacked(scratch);
            copy(packed, from);
            copy(to, packed);
        } else if (driver.copyBlocks(blocks.describe(other.slots(), intoPool), this)) {
            recycle();
        } else {
            Copies.eachRun(to, from, this::copy);
        }
    }

    /** Queues a copy, or returns false if the driver declines. What it has queued by then does no harm. */
    boolean tryCopy(View to, View from) {
        declined = !driver.hasStridedCopy();
        if (!declined) Relayout.copy(to, from, this::move, scratch);
        return !declined;
    }

    /** Copies each element or, if those of {@code to} are narrower, its low bytes. */
    public void copy(Buffer to, Buffer from) {
        if (to.count() == 0 || to.equals(from)) return;
        if (driver.hasStridedCopy()) {
            long step = from.byteSize() / to.byteSize();
            boolean isQueued = driver.copyStrided(
                    new Strided(to.address(), to.count(), 0, new long[] {1}),
                    new Strided(from.address(), to.count() * step, 0, new long[] {step}),
                    new long[] {to.count()},
                    to.type().byteSize(),
                    this);
            if (!isQueued) copyLowBytesOnHost(to, from);
        } else if (!driver.tryCopy(to.address(), from.address(), to.byteSize(), this)) {
            switchToHost();
            driver.copy(to.address(), from.address(), to.byteSize());
        }
    }

    /** Both supported processors store an integer's low bytes first, as the devices do. */
    private void copyLowBytesOnHost(Buffer to, Buffer from) {
        MemorySegment values = download(from);
        int narrow = to.type().byteSize();
        long wide = from.byteSize() / to.count();
        for (long i = 1; i < to.count(); i++) MemorySegment.copy(values, i * wide, values, i * narrow, narrow);
        upload(to, values.asSlice(0, to.byteSize()));
    }

    public MemorySegment download(Buffer from) {
        MemorySegment host =
                borrow(HostMemory.INSTANCE, from.byteSize()).segment().asSlice(0, from.byteSize());
        switchToHost();
        driver.download(host, from.address());
        return host;
    }

    public void upload(Buffer to, MemorySegment from) {
        switchToHost();
        driver.upload(to.address(), from);
    }

    private void switchToHost() {
        onHost = false;
        stream.awaitIdle();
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
        // Packing comes before all other work and unpacking after it, so no earlier scratch is still needed.
        recycle();
    }

    private Storage borrow(Memory where, long bytes) {
        Storage storage = takeSmallest(spare, where, bytes);
        lent.add(storage);
        return storage;
    }

    private Storage takeSmallest(List<Storage> reserved, Memory where, long bytes) {
        Storage storage = reserved.stream()
                .filter(each -> each.memory().equals(where) && each.byteSize() >= bytes)
                .min(Comparator.comparingLong(Storage::byteSize))
                .orElseGet(() -> bytes(where, bytes));
        reserved.remove(storage);
        return storage;
    }

    private Storage bytes(Memory where, long bytes) {
        return scratch.allocate(where, DType.UINT8, new long[] {bytes}, Format.ND);
    }
}
