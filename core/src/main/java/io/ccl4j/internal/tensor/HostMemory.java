package io.ccl4j.internal.tensor;

import io.ccl4j.CclException;
import io.ccl4j.format.cast.HostCopy;
import io.ccl4j.format.cast.StridedCopy;
import io.ccl4j.internal.mapped.MappedTensors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** The host's memory. Each block has an arena of its own, so a stale segment throws instead of crashing the JVM. */
public final class HostMemory implements Memory {

    private static final long CACHE_LIMIT = 256L << 20;
    private static final int CACHE_LINE = 64;

    /** As with the JDK's direct buffers, the size of the heap says how much may pile up before a collection. */
    private static final long FIRST_COLLECTION =
            Math.max(1L << 30, Runtime.getRuntime().maxMemory());

    public static final HostMemory INSTANCE = new HostMemory();

    private final Pool pool = new Pool(HostMemory::allocate, _ -> true, CACHE_LIMIT, FIRST_COLLECTION);

    private HostMemory() {}

    @SuppressWarnings("MustBeClosedChecker") // the block closes it
    private static Block allocate(long bytes) {
        Arena arena = Arena.ofShared();
        try {
            MemorySegment mapped = MappedTensors.INSTANCE.allocate(bytes, arena);
            return new Block(mapped != null ? mapped : arena.allocate(bytes, CACHE_LINE), bytes, arena::close);
        } catch (OutOfMemoryError | IllegalArgumentException e) {
            arena.close();
            throw new CclException("out of host memory: cannot allocate " + bytes + " bytes", e);
        }
    }

    @Override
    public String name() {
        return "cpu";
    }

    @Override
    public boolean isEmulated() {
        return false;
    }

    @Override
    public Pool pool() {
        return pool;
    }

    @Override
    public MemorySegment at(long address, long bytes) {
        try {
            return MemorySegment.ofAddress(address).reinterpret(bytes);
        } catch (IllegalCallerException e) {
            String module =
                    Objects.requireNonNullElse(HostMemory.class.getModule().getName(), "ALL-UNNAMED");
            throw new CclException("this needs native access: start the JVM with --enable-native-access=" + module, e);
        }
    }

    @Override
    public StreamEvent recordEvent(long stream) {
        if (stream != 0) throw new IllegalArgumentException("the cpu has no streams, so the stream must be 0");
        return StreamEvent.COMPLETED;
    }

    @Override
    public Exports exports() {
        if (!"Linux".equals(System.getProperty("os.name"))) throw new CclException("sharing memory needs Linux");
        var _ = at(0, 0); // names the JVM flag, if it is missing
        return HostExports.INSTANCE;
    }

    @Override
    public void zero(Storage storage) {
        storage.segment().fill((byte) 0);
    }

    @Override
    public void copy(View to, View from) {
        if (to.isIndexed() || from.isIndexed()) {
            Copies.eachRun(to, from, this::copy);
            return;
        }
        if (to.isDense() && from.isDense()) {
            to.segment().copyFrom(from.segment());
            return;
        }
        try (var scratch = new MemoryScope()) {
            Relayout.copy(to, from, HostMemory::move, scratch);
        }
    }

    @Override
    public void convert(View to, View from) {
        HostConversion.run(to, from);
    }

    @Override
    public void write(View to, View host) {
        copy(to, host);
    }

    @Override
    public void read(View host, View from) {
        copy(host, from);
    }

    private static void move(StridedCopy copy, Storage to, Storage from) {
        HostCopy.run(copy, to.dtype().byteSize(), from.segment(), to.segment());
    }
}
