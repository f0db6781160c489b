package io.ccl4j.transport.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The header of a frame, which {@code length} bytes of payload follow in a ring or a socket. It is mutable, so that
 * each reader and writer can use one object for all its frames.
 *
 * <p>Headers are in native order, which is little-endian on both supported architectures. They go through a {@link
 * ByteBuffer}, since a new JVM takes several times as long to interpret and compile each access to a segment.
 */
final class Frame {
    static final int BYTES = 36;
    static final int MAX_PAYLOAD = 64 << 10;

    /** The limit of a frame that {@link #carriesMessage()}, which a reader need not hold all at once. */
    static final int MAX_PIECE = 512 << 10;

    enum Kind {
        // These kinds go through the ring, where there is one.

        /** Starts a message of {@code size} bytes, which the writer pays for with credit. */
        EAGER,
        /** Announces a message of {@code size} bytes. Both ends number a link's offers from 1. */
        OFFER,
        /** Asks for the body of offer number {@code tag}. */
        ACCEPT,
        /** Starts the body of offer number {@code tag}, which the reader has asked for. */
        BODY,
        /** Starts the body of offer number {@code tag} unasked, and pays for it with credit. */
        EAGER_BODY,
        /** Continues the latest {@link #EAGER}, {@link #BODY} or {@link #EAGER_BODY}. */
        MORE,
        /** Like {@link #OFFER}, with a payload that names the loan under which the reader may copy the message. */
        LOAN,
        /** Asks the reader to push a part of offer number {@code tag}, from byte {@code size} on, to the loan named. */
        SHARE,
        /** The writer has pushed its share of offer number {@code tag}. */
        PUSHED,
        /** The writer has all of offer number {@code tag}, and needs the loan no more. */
        TAKEN,
        /** Returns {@code size} bytes of credit. */
        CREDIT,
        /** The writer has begun to use {@code group}. {@code size} is 1 if the group is established. */
        JOIN,
        /** After the message with {@code tag}, its series goes on in the fastbox with the number {@code size}. */
        FASTBOX,

        // These kinds are control frames, which always go through the socket.

        /** The writer has left {@code group}, and the payload is its note. {@code size} is as in {@link #JOIN}. */
        LEAVE,
        /** Asks question {@code tag}, with a serial number in {@code signature}. {@code size} is as in JOIN. */
        QUESTION,
        /** Answers a question with {@code size}, and repeats its other fields. */
        ANSWER,
        /**
         * Member {@code tag} has left {@code group}, and {@code size} is the departure's least progress. {@code
         * signature} is a member that has left with a note, or -1.
         */
        DEPARTURE,
        /** Takes back the offers that the payload lists, of which {@code tag} is the first. */
        RETRACT,
        /** Repeats a RETRACT. {@code size} is 1 if the offers were dropped, and 0 if any had met its receive. */
        RETRACTED,
        /** Asks the reader to drain the ring. */
        WAKE,
        /** The writer is ending the link because of a failure of its own, which the payload describes. */
        ABORT,
        /** The process of world rank {@code tag}, whose id has the hash {@code signature}, has died with its sockets open. */
        DEATH
    }

    private static final Kind[] KINDS = Kind.values();

    Kind kind = Kind.EAGER;
    int length;
    long group;
    long tag;
    long size;
    long signature;

    /** A view of the memory in the byte order of a header. */
    static ByteBuffer viewOf(MemorySegment memory) {
        return memory.asByteBuffer().order(ByteOrder.nativeOrder());
    }

    static Frame of(Kind kind, long group, long tag, long size, long signature) {
        return new Frame().set(kind, 0, group, tag, size, signature);
    }

    /** For JOIN, LEAVE and QUESTION: whether the writer knows that every member has opened the group. */
    boolean saysEstablished() {
        return size != 0;
    }

    /** Whether the payload is a piece of a message. */
    boolean carriesMessage() {
        return kind == Kind.EAGER || kind == Kind.BODY || kind == Kind.EAGER_BODY || kind == Kind.MORE;
    }

    byte[] copyPayload(MemorySegment payload, long offset) {
        return payload.asSlice(offset, length).toArray(JAVA_BYTE);
    }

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
    Frame read(ByteBuffer memory, int at) {
        int word = memory.getInt(at);
        int ordinal = word & 0xff;
        length = word >>> 8;
        group = memory.getLong(at + 4);
        tag = memory.getLong(at + 12);
        size = memory.getLong(at + 20);
        signature = memory.getLong(at + 28);
        if (ordinal >= KINDS.length || size < 0) throw new ProtocolViolation("a malformed frame");
        if (kind != KINDS[ordinal]) kind = KINDS[ordinal];
        if (length > MAX_PAYLOAD && (length > MAX_PIECE || !carriesMessage())) {
            throw new ProtocolViolation("a malformed frame");
        }
        return this;
    }

    @SuppressWarnings("EnumOrdinal") // the order of the kinds is part of the protocol
    void write(ByteBuffer memory, int at) {
        memory.putInt(at, length << 8 | kind.ordinal());
        memory.putLong(at + 4, group);
        memory.putLong(at + 12, tag);
        memory.putLong(at + 20, size);
        memory.putLong(at + 28, signature);
    }
}
