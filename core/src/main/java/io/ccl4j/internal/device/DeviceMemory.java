package io.ccl4j.internal.device;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.NativeCallException;
import io.ccl4j.internal.op.PlatformThreads;
import io.ccl4j.internal.op.Words;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.Exports;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Mark;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Pool;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Driver;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;

/**
 * An accelerator's memory. Layouts change on the device if its driver has strided copies, and otherwise on the host.
 *
 * <p>These copies have a stream of their own, so that they never wait behind an operation that waits for a peer.
 */
final class DeviceMemory implements Memory {
    private static final long CACHE_LIMIT = 2L << 30;
    private static final Duration COPY_LIMIT = Duration.ofMinutes(10);

    private final Driver driver;
    private final Health health;
    private final Events events;
    private final Exports exports;
    private final HostBridge bridge;
    private final Pool pool;
    private long stream;

    DeviceMemory(Driver driver, Health health, Events events, Exports exports) {
        this.events = events;
        this.exports = exports;
        this.driver = driver;
        this.health = health;
        this.pool = new Pool(
                this::allocate,
                e -> e instanceof NativeCallException call && driver.isOutOfMemory(call.code()),
                CACHE_LIMIT);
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
    public void checkNotLost() {
        health.check();
    }

    @Override
    public Pool pool() {
        return pool;
    }

    @Override
    public MemorySegment at(long address, long bytes) {
        return MemorySegment.ofAddress(address);
    }

    @Override
    public Mark mark(long engineStream) {
        return bound(() -> events.mark(engineStream));
    }

    @Override
    public Exports exports() {
        var _ = bound(driver::sharing);
        return exports;
    }

    @Override
    public void zero(Storage storage) {
        run(() -> driver.zero(storage.address(), storage.byteSize()));
    }

    @Override
    public void copy(View to, View from) {
        if (to.isDense() && from.isDense()) {
            run(() -> driver.copy(to.address(), from.address(), to.byteSize()));
        } else if (!tryCopy(to, from)) {
            run(() -> bridge.copy(to, from));
        }
    }

    @Override
    public void write(View to, View host) {
        try (var scratch = new Scratch()) {
            View source = isReadyForDriver(host) ? host : scratch.copyOf(HostMemory.INSTANCE, host);
            boolean written = !to.isDense() && driver.hasStridedCopy() && tryCopy(to, scratch.copyOf(this, source));
            if (!written) run(() -> bridge.write(to, source));
        }
    }

    @Override
    public void read(View host, View from) {
        try (var scratch = new Scratch()) {
            View source = from.isDense() || !driver.hasStridedCopy() ? from : tryPack(from, scratch);
            View target = isReadyForDriver(host) ? host : scratch.dense(HostMemory.INSTANCE, host);
            run(() -> bridge.read(target, source));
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

    /** Nobody else knows the address, so a failure to bind must not be the end of it. */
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

    private View tryPack(View view, Scratch scratch) {
        View packed = scratch.dense(this, view);
        return tryCopy(packed, view) ? packed : view;
    }

    private boolean tryCopy(View to, View from) {
        return driver.hasStridedCopy() && bound(() -> tryOnStream(to, from));
    }

    private synchronized boolean tryOnStream(View to, View from) {
        if (stream == 0) stream = driver.createStream();
        var scratch = new Scratch();
        scratch.keep(to.storage());
        scratch.keep(from.storage());
        try {
            return new StreamWork(driver, this, stream, scratch, this::awaitStream).tryCopy(to, from);
        } finally {
            // Unless the stream is seen to be idle, the device may still touch the memory, which is then never reused.
            awaitStream();
            scratch.close();
        }
    }

    private void awaitStream() {
        try {
            if (driver.synchronize(stream, COPY_LIMIT)) return;
            throw new CclTimeoutException("a copy is still running after " + Words.duration(COPY_LIMIT), List.of());
        } catch (CclException e) {
            health.lose(String.valueOf(e.getMessage()), e);
            throw e;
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
