package io.ccl4j.torch.gloo;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * The six little-endian numbers with which each of Gloo's frames begins.
 *
 * @param length the size in bytes of the send or the receive that the frame is about
 */
record Header(Opcode opcode, long slot, long length) {
    static final int BYTES = 6 * Long.BYTES;

    /** No process has a longer tensor. Nothing is ever allocated for a length that a peer gives. */
    static final long LONGEST_MESSAGE = 1L << 48;

    enum Opcode {
        PAYLOAD(1),
        SEND_READY(2),
        RECV_READY(3);

        private final long code;

        Opcode(long code) {
            this.code = code;
        }

        private static Opcode of(long code) throws ProtocolException {
            if (code == PAYLOAD.code) return PAYLOAD;
            if (code == SEND_READY.code) return SEND_READY;
            if (code == RECV_READY.code) return RECV_READY;
            throw new ProtocolException("it sent opcode " + code);
        }
    }

    /** Takes a header from a little-endian buffer, and checks every field. */
    static Header read(ByteBuffer bytes) throws ProtocolException {
        long frameBytes = bytes.getLong();
        Opcode opcode = Opcode.of(bytes.getLong());
        long slot = bytes.getLong();
        long offset = bytes.getLong();
        long length = bytes.getLong();
        long remoteOffset = bytes.getLong();
        var header = new Header(opcode, slot, length);
        if (length < 0 || length > LONGEST_MESSAGE) {
            throw new ProtocolException("it sent length " + Long.toUnsignedString(length));
        }
        if (frameBytes != header.frameBytes()) throw new ProtocolException("a frame contradicts its own length");
        if (offset != 0 || remoteOffset != 0) throw new ProtocolException("a frame has an offset");
        if (!Slots.isValid(slot)) throw new ProtocolException("it sent slot 0x" + Long.toHexString(slot));
        return header;
    }

    void write(ByteBuffer bytes) {
        bytes.putLong(frameBytes()).putLong(opcode.code).putLong(slot);
        bytes.putLong(0).putLong(length).putLong(0);
    }

    private long frameBytes() {
        return opcode == Opcode.PAYLOAD ? BYTES + length : BYTES;
    }
}
