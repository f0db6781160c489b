package io.ccl4j.torch.gloo;

import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ReadableByteChannel;
import org.jspecify.annotations.Nullable;

/** Reads frames from a socket that does not block. The kernel puts a long payload straight into native memory. */
final class FrameReader {
    private static final int BUFFER_BYTES = 64 << 10;

    /** A read that starts between frames takes no more, so that little of a long payload is copied twice. */
    private static final int FIRST_READ = 8 << 10;

    /** Keeps one read from holding the mesh's lock for long. */
    private static final int LONGEST_READ = 1 << 20;

    interface Handler {
        /** Returns the receive that takes the frame's payload and has just its length, or null for a notice. */
        @Nullable
        Transfer onHeader(Header header) throws ProtocolException;
    }

    private final Handler handler;

    /** Between reads it holds at most part of a header. It is made on first use, like the writer's. */
    private ByteBuffer buffer = ByteBuffer.allocate(0);

    /** The receive whose payload is arriving, and how much of it has. */
    private @Nullable Transfer current;

    private long arrived;

    FrameReader(Handler handler) {
        this.handler = handler;
    }

    /**
     * Reads once, and tells whether there were any bytes.
     *
     * @throws IOException at the end of the connection, or if the peer breaks the protocol
     */
    boolean read(ReadableByteChannel socket) throws IOException {
        Transfer receive = current;
        boolean direct = receive != null && receive.bytes.isNative();
        int count = receive != null && direct ? readDirectly(socket, receive) : readIntoBuffer(socket);
        if (count < 0) throw new EOFException();
        return count > 0;
    }

    private int readDirectly(ReadableByteChannel socket, Transfer receive) throws IOException {
        long length = Math.min(receive.bytes.byteSize() - arrived, LONGEST_READ);
        int count = socket.read(receive.bytes.asSlice(arrived, length).asByteBuffer());
        if (count > 0) onArrival(receive, count);
        return count;
    }

    private int readIntoBuffer(ReadableByteChannel socket) throws IOException {
        if (buffer.capacity() == 0)
            buffer = ByteBuffer.allocateDirect(BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        int count = socket.read(buffer.limit(current == null ? FIRST_READ : BUFFER_BYTES));
        if (count <= 0) return count;
        buffer.flip();
        while (copyPayload() && buffer.remaining() >= Header.BYTES) {
            current = handler.onHeader(Header.read(buffer));
            arrived = 0;
        }
        buffer.compact();
        return count;
    }

    /** Tells whether the next byte begins a frame. */
    private boolean copyPayload() {
        Transfer receive = current;
        if (receive == null) return true;
        int count = (int) Math.min(buffer.remaining(), receive.bytes.byteSize() - arrived);
        MemorySegment.copy(MemorySegment.ofBuffer(buffer), 0, receive.bytes, arrived, count);
        buffer.position(buffer.position() + count);
        onArrival(receive, count);
        return current == null;
    }

    private void onArrival(Transfer receive, int count) {
        arrived += count;
        if (arrived < receive.bytes.byteSize()) return;
        receive.isDone = true;
        current = null;
    }
}
