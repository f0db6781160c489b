package io.ccl4j.transport.link;

import io.ccl4j.kernels.BulkCopy;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;

/**
 * One end of a place beside a ring for one series of small messages, which two ranks send each other in turns. It needs
 * neither the link's lock nor matching, since each end has one thread at a time and knows which turn comes next.
 *
 * <pre>
 * | turn | size | signature | frames in the ring before it | payload |
 * </pre>
 *
 * The writer publishes such a slot by storing its turn. It is at most one turn ahead of the reader, so it is free to touch
 * the slot after that one too.
 */
final class Fastbox {
    private static final int TURN = 0;
    private static final int SIZE = 4;
    private static final int SIGNATURE = 8;
    private static final int FRAMES_BEFORE = 16;
    private static final int PAYLOAD = 24;

    /** Processors fetch cache lines in pairs, and no such pair lies in two slots. */
    private static final int SLOT = LinkGroup.MOST_IN_TURN + 128;

    private static final int SLOTS = 4;
    static final int BYTES = SLOTS * SLOT;

    private final MemorySegment memory;
    private final ByteBuffer view;
    private final int start;
    private final int firstTurn;
    private boolean isOld;

    Fastbox(MemorySegment ring, int index, int firstTurn) {
        memory = ring;
        view = Frame.viewOf(ring);
        start = Ring.FASTBOXES + index * BYTES;
        this.firstTurn = firstTurn;
    }

    /** Whether the message of this turn comes here, and not through the ring. Turns may wrap around. */
    boolean takes(int turn) {
        if (turn - firstTurn > Integer.MAX_VALUE / 2) isOld = true;
        return isOld || turn - firstTurn >= 0;
    }

    /** Returns false if the ring, or the source, is no longer there. */
    boolean tryWrite(int turn, long signature, MemorySegment source, long offset, long size, long framesBefore) {
        int slot = slot(turn);
        try {
            if (size > 0) BulkCopy.copy(source, offset, memory, slot + PAYLOAD, size);
            view.putInt(slot + SIZE, (int) size);
            view.putLong(slot + SIGNATURE, signature);
            view.putLong(slot + FRAMES_BEFORE, framesBefore);
            VarHandle.releaseFence();
            view.putInt(slot + TURN, turn);
            // This takes the next slot's cache line back from the reader, while this rank has to wait anyway.
            view.putInt(slot(turn + 1) + SIZE, 0);
            return true;
        } catch (IllegalStateException unmapped) {
            return false;
        }
    }

    /** See {@link Request#poll()}. What the peer wrote before it left still arrives, after its earlier frames in the ring. */
    boolean poll(Request receive, Mailbox from) {
        int turn = (int) receive.tag;
        Failure gone = from.peerGone;
        try {
            if (from.left) receive.fail(new Failure.Closed());
            else if (holds(turn)) deliver(slot(turn), receive, from.link);
            else if (gone != null) receive.fail(gone);
            else return from.link.poll(null);
        } catch (IllegalStateException unmapped) {
            receive.fail(new Failure.Closed());
        }
        return true;
    }

    private boolean holds(int turn) {
        int written = view.getInt(slot(turn) + TURN);
        VarHandle.acquireFence();
        return written == turn;
    }

    private void deliver(int slot, Request receive, Link link) {
        link.readRingUpTo(view.getLong(slot + FRAMES_BEFORE));
        if (receive.prepareFor(view.getInt(slot + SIZE), view.getLong(slot + SIGNATURE))) {
            var _ = receive.fill(memory, slot + PAYLOAD, receive.size);
        }
    }

    private int slot(int turn) {
        return start + (turn & (SLOTS - 1)) * SLOT;
    }
}
