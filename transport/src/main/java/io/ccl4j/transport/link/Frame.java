package io.ccl4j.transport.link;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;

/**
 * The header of what a lane carries, followed there by {@code length} bytes of payload. It is mutable, so that each
 * reader and writer can use one object for all its frames.
 *
 * <p>Both supported architectures are little-endian, so headers are in native order.
 */
final class Frame {
    static final int BYTES = 36;
    static final int MAX_PAYLOAD = 64 << 10;

    enum Kind {
        /** Starts a message of {@code size} bytes that was not asked for. */
        EAGER,
        /** Announces a message of {@code size} bytes. Both ends number a link's offers from 1. */
        OFFER,
        /** Asks for the body of offer number {@code tag}. */
        ACCEPT,
        /** Starts the body of offer number {@code tag}. */
        BODY,
        /** Continues the latest {@link #EAGER} or {@link #BODY}. */
        MORE,
        /** Gives back {@code size} bytes of credit for eager messages. */
        CREDIT,
        /** The writer has left {@code group}, and the payload says why. This kind and the next ones use the socket. */
        FAREWELL,
        /** Asks question {@code tag} about {@code group}. {@code signature} is a serial number. */
        QUESTION,
        /** Answers a question with {@code size}, and repeats its other fields. */
        ANSWER,
        /** Member {@code tag} has left {@code group}, when some member had come only as far as {@code size}. */
        DEPARTURE
    }

    private static final Kind[] KINDS = Kind.values();

    Kind kind = Kind.EAGER;
    int length;
    long group;
    long tag;
    long size;
    long signature;

    Frame set(Kind kind, int length, long group, long tag, long size, long signature) {
        if (this.kind != kind) this.kind = kind;
        this.length = length;
        this.group = group;
        this.tag = tag;
        this.size = size;
        this.signature = signature;
        return this;
    }

    /** Replaces this header with the one in {@code memory}. */
    Frame read(MemorySegment memory, long at) {
        int word = memory.get(JAVA_INT_UNALIGNED, at);
        int ordinal = word & 0xff;
        length = word >>> 8;
        group = memory.get(JAVA_LONG_UNALIGNED, at + 4);
        tag = memory.get(JAVA_LONG_UNALIGNED, at + 12);
        size = memory.get(JAVA_LONG_UNALIGNED, at + 20);
        signature = memory.get(JAVA_LONG_UNALIGNED, at + 28);
        if (ordinal >= KINDS.length || length > MAX_PAYLOAD || size < 0) {
            throw new ProtocolViolation("a malformed frame");
        }
        if (kind != KINDS[ordinal]) kind = KINDS[ordinal];
        return this;
    }

    @SuppressWarnings("EnumOrdinal") // the order of the kinds is part of the protocol
    void write(MemorySegment memory, long at) {
        memory.set(JAVA_INT_UNALIGNED, at, length << 8 | kind.ordinal());
        memory.set(JAVA_LONG_UNALIGNED, at + 4, group);
        memory.set(JAVA_LONG_UNALIGNED, at + 12, tag);
        memory.set(JAVA_LONG_UNALIGNED, at + 20, size);
        memory.set(JAVA_LONG_UNALIGNED, at + 28, signature);
    }
}
