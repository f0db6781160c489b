package io.ccl4j.transport.link;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * A lock-free queue of frames in shared memory, with one writer and one reader.
 *
 * <pre>
 * | reader's counters | slots, a cache line each: stamp, header, small payload | larger payloads |
 * </pre>
 *
 * The writer publishes a slot by stamping it with its sequence number, so a small message costs one cache line. Larger
 * payloads follow one another in the last part, and both ends work out the same place for each. The writer looks at the
 * reader's counters only when the ring seems full.
 */
final class Ring {
    static final int SLOTS = 512;

    private static final int CACHE_LINE = 64;
    private static final long SLOTS_READ = 0;
    private static final long BYTES_READ = 8;
    private static final long FIRST_SLOT = 2 * CACHE_LINE;
    private static final int HEADER = Integer.BYTES;
    private static final int INLINE = HEADER + Frame.BYTES;
    private static final long PAYLOADS = FIRST_SLOT + SLOTS * CACHE_LINE;

    /**
     * A smaller ring slows the writer, which then reuses lines that the reader's core still caches. With a much larger
     * one, the rings of 8 ranks outgrow Docker's default /dev/shm.
     */
    private static final int CAPACITY = 1 << 20;

    private static final int CHUNK = 32 << 10;
    private static final VarHandle INT = JAVA_INT.varHandle();
    private static final VarHandle LONG = JAVA_LONG.varHandle();

    static final long BYTES = PAYLOADS + CAPACITY;

    private Ring() {}

    private static long slot(long sequence) {
        return FIRST_SLOT + (sequence & (SLOTS - 1)) * CACHE_LINE;
    }

    private static boolean isInline(int length) {
        return length <= CACHE_LINE - INLINE;
    }

    /** Where a payload starts, given where the one before ended: on a cache line, and never across the wrap. */
    private static long place(long end, int length) {
        long start = (end + CACHE_LINE - 1) & -CACHE_LINE;
        long room = CAPACITY - (start & (CAPACITY - 1));
        return length <= room ? start : start + room;
    }

    private static long payload(long position) {
        return PAYLOADS + (position & (CAPACITY - 1));
    }

    static final class Writer implements FrameWriter {
        private final MemorySegment memory;
        private long slots;
        private long bytes;
        private long slotLimit = SLOTS;
        private long byteLimit = CAPACITY;

        Writer(MemorySegment memory) {
            this.memory = memory;
        }

        @Override
        public int chunk() {
            return CHUNK;
        }

        @Override
        public boolean tryWrite(Frame frame, MemorySegment source, long offset) {
            int length = frame.length;
            boolean inline = isInline(length);
            long end = inline ? bytes : place(bytes, length) + length;
            if (slots == slotLimit || end > byteLimit) {
                slotLimit = (long) LONG.getAcquire(memory, SLOTS_READ) + SLOTS;
                byteLimit = (long) LONG.getAcquire(memory, BYTES_READ) + CAPACITY;
                if (slots == slotLimit || end > byteLimit) return false;
            }
            long slot = slot(slots);
            if (length > 0)
                MemorySegment.copy(source, offset, memory, inline ? slot + INLINE : payload(end - length), length);
            frame.write(memory, slot + HEADER);
            bytes = end;
            INT.setRelease(memory, slot, (int) ++slots);
            return true;
        }

        @Override
        public long written() {
            return slots;
        }

        @Override
        public long flushed() {
            return slots;
        }

        @Override
        public boolean hasUnreadFrames() {
            return (long) LONG.getAcquire(memory, SLOTS_READ) != slots;
        }
    }

    static final class Reader {
        private final Frame frame = new Frame();
        private final MemorySegment memory;
        private long slots;
        private long bytes;

        Reader(MemorySegment memory) {
            this.memory = memory;
        }

        /** Any thread may ask, even after the memory is unmapped. The answer may be stale. */
        boolean looksEmpty() {
            long next = slots;
            try {
                return (int) INT.getAcquire(memory, slot(next)) != (int) (next + 1);
            } catch (IllegalStateException closed) {
                return true;
            }
        }

        /** Hands over the next frame, if there is one. Its payload is readable until the handler returns. */
        boolean poll(FrameHandler handler) {
            long slot = slot(slots);
            if ((int) INT.getAcquire(memory, slot) != (int) (slots + 1)) return false;
            frame.read(memory, slot + HEADER);
            if (isInline(frame.length)) {
                handler.onFrame(frame, memory, slot + INLINE);
            } else {
                long start = place(bytes, frame.length);
                handler.onFrame(frame, memory, payload(start));
                bytes = start + frame.length;
                LONG.setRelease(memory, BYTES_READ, bytes);
            }
            LONG.setRelease(memory, SLOTS_READ, ++slots);
            return true;
        }
    }
}
