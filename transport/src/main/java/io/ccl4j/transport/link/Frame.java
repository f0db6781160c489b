package io.ccl4j.transport.link;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import java.lang.foreign.MemorySegment;

/**
 * The header of what a lane carries, followed there by {@code length} bytes of payload.
 *
 * <p>Both supported architectures are little-endian, so headers are in native order.
 */
record Frame(Kind kind, int length, long group, long tag, long size, long signature) {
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
        /** Asks how far the reader has come in {@code group}. */
        ROLL_CALL,
        /** Answers a roll call with {@code size}. */
        PRESENT,
        /** Member {@code tag} has left {@code group}, when some member had come only as far as {@code size}. */
        DEPARTURE
    }

    private static final Kind[] KINDS = Kind.values();

    static Frame control(Kind kind, long tag, long size) {
        return new Frame(kind, 0, 0, tag, size, 0);
    }

    static Frame read(MemorySegment memory, long at) {
        int word = memory.get(JAVA_INT_UNALIGNED, at);
        int kind = word & 0xff;
        int length = word >>> 8;
        long size = memory.get(JAVA_LONG_UNALIGNED, at + 20);
        if (kind >= KINDS.length || length > MAX_PAYLOAD || size < 0) {
            throw new ProtocolViolation("a malformed frame");
        }
        return new Frame(
                KINDS[kind],
                length,
                memory.get(JAVA_LONG_UNALIGNED, at + 4),
                memory.get(JAVA_LONG_UNALIGNED, at + 12),
                size,
                memory.get(JAVA_LONG_UNALIGNED, at + 28));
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
