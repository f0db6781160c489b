package io.ccl4j.internal.dispatch.device.memory;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.NativeCallException;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.Exports;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.PinnedMemory;
import io.ccl4j.internal.tensor.Pool;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.StreamEvent;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Driver;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * An accelerator's memory. Format casts and packing run on the device if its driver has strided copies, and
 * otherwise on the host.
 *
 * <p>These copies have a stream of their own, so that they never wait behind an operation that waits for a peer.
 */
public final class DeviceMemory implements Memory, StreamHandle {
    /** The cache may hold an eighth of the device, and at least this. A block that does not fit is freed each time. */
    private static final long LEAST_CACHE_LIMIT = 2L << 30;

    private static final long HOST_CONVERSION_CHUNK = 4 << 20;
    private static final Duration COPY_LIMIT = Duration.ofMinutes(10);

    private final Driver driver;
    private final DeviceHealth health;
    private final EventPool events;
    private final Exports exports;
    private final HostBridge bridge;
    private final Pool pool;
    private final PinnedMemory pinned = new PinnedMemory(this::allocatePinned);
    private long stream;

    /** Whether a failure has left work on the stream that may never end. */
    private boolean isStuck;

    public DeviceMemory(Driver driver, int index, DeviceHealth health, EventPool events) {
        this.events = events;
        this.exports = new DeviceExports(driver, index);
        this.driver = driver;
        this.health = health;
        this.pool = new Pool(
                this::allocate,
                e -> e instanceof NativeCallException call && driver.isOutOfMemory(call.code()),
                Math.max(LEAST_CACHE_LIMIT, driver.totalBytes() / 8),
                Long.MAX_VALUE);
        this.bridge = new HostBridge(driver);
    }

    @Override
    public String name() {
        return driver.name();
    }

    @Override
    public boolean isEmulated() {
        return driver.isEmulated();
    }

    @Override
    public boolean isLost() {
        return health.isLost();
    }

    @Override
    public void requireNotLost() {
        health.requireNotLost();
    }

    @Override
    public void noteEngine() {
        health.noteEngine();
    }

    @Override
    public Pool pool() {
        return pool;
    }

    @Override
    public void emptyCache() {
        pool.emptyCache();
        pinned.emptyCache();
    }

    @Override
    public View allocateOnHost(MemoryScope scratch, View model) {
        return driver.hasPinnedMemory()
                ? pinned.allocateLike(scratch, model)
                : Memory.super.allocateOnHost(scratch, model);
    }

    @Override
    public MemorySegment at(long address, long bytes) {
        return MemorySegment.ofAddress(address);
    }

    @Override
    public StreamEvent recordEvent(long engineStream) {
        requireNotCapturing(engineStream);
        health.noteEngine();
        return bound(() -> events.recordOnEngine(engineStream, health.aborts()));
    }

    /** An event on such a stream would become a node of the graph, and would order nothing now. */
    public void requireNotCapturing(long engineStream) {
        if (!bound(() -> driver.isCapturing(engineStream))) return;
        throw new IllegalArgumentException(
                "stream 0x" + Long.toHexString(engineStream) + " is capturing a graph, and ccl4j's"
                        + " operations cannot be captured, since the ranks agree on each of them on the host. Call them outside"
                        + " the capture, or capture the vendor's own calls on the group's nativeHandle()");
    }

    @Override
    public Exports exports() {
        var _ = bound(driver::sharing);
        return exports;
    }

    @Override
    public void zero(Storage storage) {
        runCopy(() -> driver.zero(storage.address(), storage.byteSize()));
    }

    @Override
    public void copy(View to, View from) {
        if (to.isIndexed() || from.isIndexed()) {
            onStream(to, from, work -> {
                work.copy(to, from);
                return true;
            });
        } else if (to.isDense() && from.isDense()) {
            runCopy(() -> driver.copy(to.address(), from.address(), to.byteSize()));
        } else if (!tryCopy(to, from)) {
            runCopy(() -> bridge.copy(to, from));
        }
    }

    @Override
    public void convert(View to, View from) {
        if (driver.converts(from.dtype(), to.dtype())) {
            onStream(to, from, work -> {
                driver.convert(StreamWork.buffer(to), StreamWork.buffer(from), work);
                return true;
            });
            return;
        }
        for (long done = 0; done < to.numel(); done += HOST_CONVERSION_CHUNK) {
            long length = Math.min(HOST_CONVERSION_CHUNK, to.numel() - done);
            View source = from.with(from.slots().layout().narrow(0, done, length));
            View target = to.with(to.slots().layout().narrow(0, done, length));
            try (var scratch = new MemoryScope()) {
                View converted = scratch.allocateLike(HostMemory.INSTANCE, target);
                HostMemory.INSTANCE.convert(converted, scratch.copyOf(HostMemory.INSTANCE, source));
                write(target, converted);
            }
        }
    }

    @Override
    public void write(View to, View host) {
        try (var scratch = new MemoryScope()) {
            if (to.isIndexed()) {
                copy(to, scratch.copyOf(this, host));
                return;
            }
            View source = isReadyForDriver(host) ? host : scratch.copyOf(HostMemory.INSTANCE, host);
            boolean written = !to.isDense() && driver.hasStridedCopy() && tryCopy(to, scratch.copyOf(this, source));
            if (!written) runCopy(() -> bridge.write(to, source));
        }
    }

    @Override
    public void read(View host, View from) {
        try (var scratch = new MemoryScope()) {
            if (from.isIndexed()) {
                read(host, scratch.copyOf(this, from));
                return;
            }
            View source = from.isDense() || !driver.hasStridedCopy() ? from : tryPack(from, scratch);
            View target = isReadyForDriver(host) ? host : scratch.allocateLike(HostMemory.INSTANCE, host);
            runCopy(() -> bridge.read(target, source));
            if (!target.equals(host)) HostMemory.INSTANCE.copy(host, target);
        }
    }

    /** The driver may run on another thread, and cannot reach into the heap. */
    private static boolean isReadyForDriver(View host) {
        return host.isDense()
                && host.storage().segment().isNative()
                && !host.storage().isConfined();
    }

    private Block allocate(long bytes) {
        long address = bound(() -> driver.allocate(bytes));
        return new Block(MemorySegment.ofAddress(address), bytes, () -> free(address));
    }

    private Block allocatePinned(long bytes) {
        long address = bound(() -> driver.allocatePinned(bytes));
        return new Block(HostMemory.INSTANCE.at(address, bytes), bytes, () -> run(() -> driver.freePinned(address)));
    }

    /** If binding fails, it tries once more, since nobody else knows the address and the memory would leak. */
    private void free(long address) {
        var reached = new AtomicBoolean();
        Runnable call = () -> {
            reached.set(true);
            driver.free(address);
        };
        try {
            run(call);
        } finally {
            if (!reached.get()) run(call);
        }
    }

    private View tryPack(View view, MemoryScope scratch) {
        View packed = scratch.allocateLike(this, view);
        return tryCopy(packed, view) ? packed : view;
    }

    private boolean tryCopy(View to, View from) {
        return driver.hasStridedCopy() && onStream(to, from, work -> work.tryCopy(to, from));
    }

    /** Queues work on the two views, waits for it, and returns what {@code queue} has returned. */
    private boolean onStream(View to, View from, Predicate<StreamWork> queue) {
        return unlessAborted(() -> runOnStream(to, from, queue));
    }

    private synchronized boolean runOnStream(View to, View from, Predicate<StreamWork> queue) {
        if (stream == 0) stream = driver.createStream();
        var scratch = new MemoryScope();
        scratch.pinAgain(to.storage());
        scratch.pinAgain(from.storage());
        try {
            return queue.test(new StreamWork(driver, this, this, scratch));
        } finally {
            // Unless the stream is seen to be idle, the device may still touch the memory, which is then never reused.
            try {
                if (!isStuck) awaitIdle();
            } finally {
                if (!isStuck) scratch.close();
                isStuck = false;
            }
        }
    }

    @Override
    public long handle() {
        return stream;
    }

    @Override
    public void awaitIdle() {
        long mark = health.aborts().mark();
        try {
            if (driver.synchronize(stream, COPY_LIMIT)) return;
            throw new CclTimeoutException("a copy is still running after " + ErrorText.duration(COPY_LIMIT), List.of());
        } catch (CclException e) {
            isStuck = !health.restartOrLose(mark, e);
            throw e;
        }
    }

    private void runCopy(Runnable calls) {
        unlessAborted(() -> {
            calls.run();
            return true;
        });
    }

    /** Makes the calls of a copy, and throws if an abort of the device may have dropped any of their work. */
    private <T> T unlessAborted(Supplier<T> calls) {
        AbortGate aborts = health.aborts();
        long mark = aborts.beginCopy();
        try {
            T result = bound(calls);
            aborts.requireNoAbortSince(mark);
            return result;
        } finally {
            aborts.endCopy();
        }
    }

    private void run(Runnable calls) {
        bound(() -> {
            calls.run();
            return true;
        });
    }

    private <T> T bound(Supplier<T> calls) {
        return PlatformThreads.call(() -> {
            driver.bind();
            return calls.get();
        });
    }
}
