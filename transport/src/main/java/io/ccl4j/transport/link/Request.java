package io.ccl4j.transport.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** One send or receive. Its memory is in use until it is done. */
public final class Request {
    final Mailbox mailbox;
    final long tag;
    final long signature;

    /** For a receive of any size, the largest that it takes. Otherwise -1. */
    private final int limit;

    // These belong to whoever holds the link's lock.
    MemorySegment memory;
    long position;
    long offer;
    long lastFrame;
    private @Nullable Failure failure;

    private volatile boolean done;

    Request(Mailbox mailbox, long tag, long signature, MemorySegment memory, int limit) {
        this.mailbox = mailbox;
        this.tag = tag;
        this.signature = signature;
        this.memory = memory;
        this.limit = limit;
    }

    /** Moves the link's frames without blocking, and tells whether any moved. */
    public boolean advance() {
        return !done && mailbox.link.advance(this);
    }

    public long signature() {
        return signature;
    }

    /** Whether it has succeeded or failed. */
    public boolean isDone() {
        return done;
    }

    /** Why it failed; null if it succeeded or is not done. */
    public @Nullable Failure failure() {
        return done ? failure : null;
    }

    /** A copy of the message, once it has arrived. */
    public byte[] bytes() {
        return memory.toArray(JAVA_BYTE);
    }

    long size() {
        return memory.byteSize();
    }

    /** Prepares to receive a message, or fails if this is not the receive for it. */
    boolean admit(long size, long theirSignature) {
        if (theirSignature != signature || (limit < 0 ? size != size() : size > limit)) {
            fail(new Failure.Mismatch(size, theirSignature));
            return false;
        }
        if (limit >= 0) memory = MemorySegment.ofArray(new byte[(int) size]);
        return true;
    }

    /** Takes the next piece of the message. */
    void accept(MemorySegment piece, long offset, long length) {
        if (done) return;
        try {
            if (length > 0) MemorySegment.copy(piece, offset, memory, position, length);
        } catch (RuntimeException e) {
            fail(new Failure.Fault(e));
            return;
        }
        position += length;
        if (position == size()) succeed();
    }

    void succeed() {
        done = true;
    }

    void fail(Failure why) {
        if (done) return;
        failure = why;
        done = true;
    }
}
