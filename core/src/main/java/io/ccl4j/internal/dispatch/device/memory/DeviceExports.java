package io.ccl4j.internal.dispatch.device.memory;

import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.Exports;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Sharing;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.LongFunction;

/** Shares an accelerator's memory: through the vendor's IPC between processes, and by its address within one. */
final class DeviceExports implements Exports {
    /** A key that is open, and how many tensors use it. */
    private record Opened(Sharing.Mapping mapping, AtomicInteger users) {}

    private final Driver driver;
    private final int index;
    private final Map<ByteBuffer, Opened> opened = new HashMap<>();

    DeviceExports(Driver driver, int index) {
        this.driver = driver;
        this.index = index;
    }

    @Override
    public long importerId() {
        return bound(Sharing::importerId);
    }

    /** Every storage has an allocation of its own, so none has to move. */
    @Override
    public LongFunction<byte[]> export(Storage storage, boolean local) {
        if (local) {
            return _ -> ByteBuffer.allocate(Integer.BYTES + Long.BYTES)
                    .putInt(index)
                    .putLong(storage.address())
                    .array();
        }
        return storage.keys(() -> {
            Sharing.Export export = bound(sharing -> sharing.export(storage.address(), storage.capacity()));
            storage.beforeFree(() -> run(export::close));
            return importer -> bound(_ -> export.admit(importer));
        });
    }

    @Override
    public synchronized Block open(byte[] key, long bytes, boolean local) {
        ByteBuffer fields = ByteBuffer.wrap(key);
        if (local) {
            int owner = fields.getInt();
            if (owner != index) run(() -> driver.sharing().reach(owner));
            return new Block(MemorySegment.ofAddress(fields.getLong()), bytes, () -> {});
        }
        Opened entry = opened.computeIfAbsent(
                fields, _ -> new Opened(bound(sharing -> sharing.open(key)), new AtomicInteger()));
        entry.users.incrementAndGet();
        return new Block(MemorySegment.ofAddress(entry.mapping.address()), bytes, () -> close(fields, entry));
    }

    @Override
    public Storage.Origin origin() {
        return bound(Sharing::needsStridedCopy) ? Storage.Origin.RESTRICTED : Storage.Origin.WRAPPED;
    }

    private synchronized void close(ByteBuffer key, Opened entry) {
        if (entry.users.decrementAndGet() > 0) return;
        opened.remove(key);
        run(entry.mapping.unmap());
    }

    private void run(Runnable calls) {
        bound(_ -> {
            calls.run();
            return true;
        });
    }

    private <T> T bound(Function<Sharing, T> calls) {
        return PlatformThreads.call(() -> {
            driver.bind();
            return calls.apply(driver.sharing());
        });
    }
}
