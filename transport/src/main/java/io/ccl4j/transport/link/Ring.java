package io.ccl4j.transport.link;

import io.ccl4j.kernels.BulkCopy;
import io.ccl4j.kernels.MappedFiles;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * A lock-free queue of frames in shared memory, with one writer and one reader.
 *
 * <pre>
 * | reader's counters | wake at | slots, a cache line each: small payload, stamp, header | larger payloads | fastboxes |
 * </pre>
 *
 * The writer publishes a slot by stamping it with its sequence number, so a small message costs one cache line. Larger
 * payloads follow one another in the third part, and both ends work out the same place for each. The writer looks at the
 * reader's counters only when the ring seems full. Stamps and counters are aligned, so each is read and written whole.
 *
 * <p>A reader that stops polling stores the number of the next frame as <em>wake at</em>, and the writer of that frame
 * wakes it. Each makes its store, then a full fence, and then reads the other's, so at least one of them sees both.
 */
final class Ring {
    static final int SLOTS = 512;

    private static final int CACHE_LINE = 64;
    private static final int SLOTS_READ = 0;
    private static final int BYTES_READ = 8;
    /** Processors fetch cache lines in pairs. This word has its own pair, so the writer keeps it cached. */
    private static final int WAKE_AT = 2 * CACHE_LINE;

    private static final int FIRST_SLOT = 4 * CACHE_LINE;

    // The payload comes first in a slot. The JVM copies it with a masked vector, which fetches each cache line that
    // the whole vector covers. From any later place, that would take the next slot from the other core.
    private static final int HEADER = CACHE_LINE - Frame.BYTES;
    private static final int STAMP = HEADER - Integer.BYTES;

    private static final long PAYLOADS = FIRST_SLOT + SLOTS * CACHE_LINE;

    /**
     * A smaller ring slows the writer, which then reuses lines that the reader's core still caches. With a much larger
     * one, the rings of 8 ranks outgrow Docker's default /dev/shm.
     */
    private static final int CAPACITY = 1 << 20;

    // A message goes in at least two chunks, so that the two copies overlap. Larger chunks take fewer turns.
    private static final int SMALLEST_CHUNK = 32 << 10;
    private static final int LARGEST_CHUNK = 128 << 10;

    /**
     * A message of this size is written past the caches. If the two cores share no cache, taking the ring's lines back
     * from the reader is several times slower.
     */
    private static final long STREAMED = 512 << 10;

    static final int FASTBOXES = (int) PAYLOADS + CAPACITY;
    static final long BYTES = FASTBOXES + Fastboxes.PER_RING * Fastbox.BYTES;

    private Ring() {}

    private static int slot(long sequence) {
        return FIRST_SLOT + ((int) sequence & (SLOTS - 1)) * CACHE_LINE;
    }

    private static boolean isStamped(ByteBuffer view, long sequence) {
        int stamp = view.getInt(slot(sequence) + STAMP);
        VarHandle.acquireFence();
        return stamp == (int) (sequence + 1);
    }

    private static long counter(ByteBuffer view, int at) {
        long count = view.getLong(at);
        VarHandle.acquireFence();
        return count;
    }

    private static boolean isInline(int length) {
        return length <= STAMP;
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
        private final ByteBuffer view;
        private final Runnable wakeReader;
        private long slots;
        private long bytes;
        private long slotLimit = SLOTS;
        private long byteLimit = CAPACITY;

        Writer(MemorySegment memory, Runnable wakeReader) {
            this.memory = memory;
            this.wakeReader = wakeReader;
            view = Frame.viewOf(memory);
        }

        @Override
        public int chunk(long size) {
            return (int) Math.max(SMALLEST_CHUNK, Math.min(Long.highestOneBit(size) / 2, LARGEST_CHUNK));
        }

        @Override
        public boolean tryWrite(Frame frame, MemorySegment source, long offset) {
            int length = frame.length;
            boolean inline = isInline(length);
            long end = inline ? bytes : place(bytes, length) + length;
            if (slots == slotLimit || end > byteLimit) {
                slotLimit = counter(view, SLOTS_READ) + SLOTS;
                byteLimit = counter(view, BYTES_READ) + CAPACITY;
                if (slots == slotLimit || end > byteLimit) return false;
            }
            int slot = slot(slots);
            long to = inline ? slot : payload(end - length);
            if (!inline && frame.size >= STREAMED && !MappedFiles.contain(source))
                BulkCopy.stream(source, offset, memory, to, length);
            else if (length > 0) BulkCopy.copy(source, offset, memory, to, length);
            frame.write(view, slot + HEADER);
            bytes = end;
            VarHandle.releaseFence();
            view.putInt(slot + STAMP, (int) ++slots);
            VarHandle.fullFence();
            if (view.getLong(WAKE_AT) == slots) wakeReader.run();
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
            return counter(view, SLOTS_READ) != slots;
        }
    }

    static final class Reader {
        private final Frame frame = new Frame();
        private final MemorySegment memory;
        private final ByteBuffer view;
        private long slots;
        private long bytes;

        Reader(MemorySegment memory) {
            this.memory = memory;
            view = Frame.viewOf(memory);
        }

        /** How many frames it has handed over. Without the link's lock, the count may be too low. */
        long read() {
            return slots;
        }

        /** Any thread may ask, even after the memory is unmapped. The answer may be stale. */
        boolean looksEmpty() {
            try {
                return !isStamped(view, slots);
            } catch (IllegalStateException closed) {
                return true;
            }
        }

        /** Asks to be woken for the next frame. Returns false if that frame has come already. */
        boolean askToBeWoken() {
            view.putLong(WAKE_AT, slots + 1);
            VarHandle.fullFence();
            return !isStamped(view, slots);
        }

        /** Hands over the next frame, if there is one. Its payload is readable until the handler returns. */
        boolean poll(FrameHandler handler) {
            int slot = slot(slots);
            if (!isStamped(view, slots)) return false;
            frame.read(view, slot + HEADER);
            if (isInline(frame.length)) {
                handler.onFrame(frame, memory, slot);
            } else {
                long start = place(bytes, frame.length);
                handler.onFrame(frame, memory, payload(start));
                bytes = start + frame.length;
                VarHandle.releaseFence();
                view.putLong(BYTES_READ, bytes);
            }
            VarHandle.releaseFence();
            view.putLong(SLOTS_READ, ++slots);
            return true;
        }
    }
}
