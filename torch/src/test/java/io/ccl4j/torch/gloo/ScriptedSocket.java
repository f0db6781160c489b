package io.ccl4j.torch.gloo;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ByteChannel;
import java.util.function.IntSupplier;

/** A socket whose peer is the test. It moves no more bytes at a time than {@code pieces} says. */
final class ScriptedSocket implements ByteChannel {
    static final long PAYLOAD = 1;
    static final long SEND_READY = 2;
    static final long RECV_READY = 3;

    int reads;

    private final ByteArrayOutputStream written = new ByteArrayOutputStream();
    private final IntSupplier pieces;
    private ByteBuffer unread = ByteBuffer.allocate(0);
    private boolean hasHungUp;

    ScriptedSocket(IntSupplier pieces) {
        this.pieces = pieces;
    }

    /** A header, written without the code under test. */
    static byte[] header(long opcode, long slot, long length) {
        return ByteBuffer.allocate(48)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(0, opcode == PAYLOAD ? 48 + length : 48)
                .putLong(8, opcode)
                .putLong(16, slot)
                .putLong(32, length)
                .array();
    }

    static byte[] join(byte[]... parts) {
        var all = new ByteArrayOutputStream();
        for (byte[] part : parts) all.writeBytes(part);
        return all.toByteArray();
    }

    void deliver(byte[]... parts) {
        byte[] more = join(parts);
        unread = ByteBuffer.allocate(unread.remaining() + more.length)
                .put(unread)
                .put(more)
                .flip();
    }

    /** The end comes after what has been delivered. */
    void hangUp() {
        hasHungUp = true;
    }

    byte[] takeWritten() {
        byte[] bytes = written.toByteArray();
        written.reset();
        return bytes;
    }

    @Override
    public int read(ByteBuffer target) {
        reads++;
        if (!unread.hasRemaining()) return hasHungUp ? -1 : 0;
        int count = Math.min(pieces.getAsInt(), Math.min(target.remaining(), unread.remaining()));
        target.put(unread.slice(unread.position(), count));
        unread.position(unread.position() + count);
        return count;
    }

    @Override
    public int write(ByteBuffer source) {
        byte[] bytes = new byte[Math.min(pieces.getAsInt(), source.remaining())];
        source.get(bytes);
        written.writeBytes(bytes);
        return bytes.length;
    }

    @Override
    public boolean isOpen() {
        return true;
    }

    @Override
    public void close() {}
}
