package io.ccl4j.internal.mapped;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * One attachment of a System V segment, which only its user may attach. The segment is marked as removed from the
 * start. Linux lets it be attached while anyone else has it, so no crash leaves it behind.
 *
 * @param id the kernel's number for the segment and a random one, since the first means another segment in another IPC
 *     namespace. It is positive.
 * @param memory starts with {@link #HEADER} bytes that hold the id and the size
 */
public record SharedSegment(long id, MemorySegment memory) {
    public static final int HEADER = 64;

    private static final int IPC_PRIVATE = 0;
    private static final int IPC_RMID = 0;
    private static final int CREATE_FOR_OWNER = 0b1_110_000_000;
    private static final int SHM_NORESERVE = 1 << 12;

    /**
     * Makes a segment of this size, header included, or returns null if the system refuses.
     *
     * @param sparse whether the system should count its pages only as they are touched
     */
    public static @Nullable SharedSegment create(long bytes, boolean sparse) {
        int number = Libc.SHMGET.callInt(IPC_PRIVATE, bytes, CREATE_FOR_OWNER | (sparse ? SHM_NORESERVE : 0));
        if (number == Libc.FAILED) return null;
        long address = Libc.SHMAT.call(number, 0, 0);
        var _ = Libc.SHMCTL.callInt(number, IPC_RMID, 0);
        if (address == Libc.FAILED) return null;
        long id = (long) number << Integer.SIZE | ThreadLocalRandom.current().nextLong(1, 1L << Integer.SIZE);
        MemorySegment memory = MemorySegment.ofAddress(address).reinterpret(bytes);
        memory.set(JAVA_LONG, 0, id);
        memory.set(JAVA_LONG, Long.BYTES, bytes);
        return new SharedSegment(id, memory);
    }

    /** Returns null if the segment is gone, or belongs to another user or IPC namespace. */
    public static @Nullable SharedSegment attach(long id) {
        long address = Libc.SHMAT.call(id >>> Integer.SIZE, 0, 0);
        if (address == Libc.FAILED) return null;
        MemorySegment header = MemorySegment.ofAddress(address).reinterpret(HEADER);
        var segment = new SharedSegment(id, header);
        if (header.get(JAVA_LONG, 0) == id)
            return new SharedSegment(id, header.reinterpret(header.get(JAVA_LONG, Long.BYTES)));
        segment.detach();
        return null;
    }

    /** Nothing may touch the memory afterwards. */
    public void detach() {
        var _ = Libc.SHMDT.callInt(memory.address(), 0, 0);
    }
}
