package io.ccl4j.internal.mapped;

import io.ccl4j.internal.util.OnOrOff;
import io.ccl4j.transport.link.MappedMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The mapped memory of this process. It makes no native call until a large tensor or a peer's loan needs one. */
public final class MappedTensors implements MappedMemory {
    /** The setting that turns mapping off. */
    public static final String SETTING = "CCL4J_MAPPED_TENSORS";

    public static final MappedTensors INSTANCE = new MappedTensors();

    /** Without the JVM's flag for native access, a native call would print a warning. */
    private final boolean allowed = "Linux".equals(System.getProperty("os.name"))
            && MappedTensors.class.getModule().isNativeAccessEnabled()
            && OnOrOff.parse(System.getenv().getOrDefault(SETTING, "")).orElse(true);

    private volatile @Nullable MappedHeap heap;
    private boolean heapTried;

    private MappedTensors() {}

    /** Returns zeroed memory that lasts until the arena is closed, or null if it should or must be ordinary memory. */
    public @Nullable MemorySegment allocate(long bytes, Arena arena) {
        MappedHeap from = bytes < SMALLEST_LOAN ? null : heapIfPossible();
        MemorySegment memory = from == null ? null : from.allocate(bytes);
        if (from == null || memory == null) return null;
        return memory.reinterpret(arena, from::free);
    }

    @Override
    public long id() {
        MappedHeap own = heapIfPossible();
        return own == null ? NONE : own.id();
    }

    @Override
    public long lend(MemorySegment memory, long offset, long bytes) {
        MappedHeap own = heap;
        return own == null ? NONE : own.lend(memory, offset, bytes);
    }

    @Override
    public boolean tryWithdraw(long loan) {
        return Objects.requireNonNull(heap).tryWithdraw(loan);
    }

    @Override
    public void reclaim(long loan) {
        Objects.requireNonNull(heap).reclaim(loan);
    }

    @Override
    public long pageSize() {
        return Pages.SIZE;
    }

    @Override
    public @Nullable Peer attach(long id) {
        return id == NONE || heapIfPossible() == null ? null : PeerHeap.attach(id);
    }

    private @Nullable MappedHeap heapIfPossible() {
        if (heap != null || !allowed) return heap;
        synchronized (this) {
            if (!heapTried) heap = MappedHeap.create();
            heapTried = true;
            return heap;
        }
    }
}
