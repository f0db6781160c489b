package io.ccl4j.torch.gloo;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.WritableByteChannel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Writes frames to a socket that does not block. Headers and short payloads are gathered into one write. The kernel takes
 * a long payload straight from native memory.
 */
final class FrameWriter {
    private static final int BUFFER_BYTES = 64 << 10;

    /** From this size on, a copy costs more than another write. */
    private static final int DIRECT_BYTES = 16 << 10;

    /** Keeps one write from holding the mesh's lock for long. */
    private static final int LONGEST_WRITE = 1 << 20;

    private record Frame(Header header, @Nullable Transfer payload) {}

    private final Queue<Frame> queued = new ArrayDeque<>();

    /** The sends whose last bytes are in the buffer. */
    private final List<Transfer> buffered = new ArrayList<>();

    /** It is made with the first frame, since many pairs of a large group never talk. */
    private ByteBuffer buffer = ByteBuffer.allocate(0);

    /** The send whose header is in the buffer or gone, and how much of its payload is. */
    private @Nullable Transfer current;

    private long taken;

    void addNotice(Header.Opcode opcode, Transfer message) {
        queued.add(new Frame(new Header(opcode, message.slot, message.bytes.byteSize()), null));
    }

    void addPayload(Transfer send) {
        queued.add(new Frame(new Header(Header.Opcode.PAYLOAD, send.slot, send.bytes.byteSize()), send));
    }

    /** Writes what the socket takes, up to one piece of a long payload, and tells whether that was anything. */
    boolean write(WritableByteChannel socket) throws IOException {
        if (!buffer.hasRemaining()) {
            if (current == null && queued.isEmpty()) return false;
            fill();
        }
        boolean moved = buffer.hasRemaining() && socket.write(buffer) > 0;
        if (buffer.hasRemaining()) return moved;
        for (Transfer send : buffered) send.isDone = true;
        buffered.clear();
        Transfer send = current;
        if (send != null && isDirect(send)) moved |= writeDirectly(socket, send);
        return moved;
    }

    private void fill() {
        if (buffer.capacity() == 0)
            buffer = ByteBuffer.allocateDirect(BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        buffer.clear();
        while (copyPayload() && buffer.remaining() >= Header.BYTES && !queued.isEmpty()) {
            Frame frame = queued.remove();
            frame.header.write(buffer);
            current = frame.payload;
            taken = 0;
        }
        buffer.flip();
    }

    /** Tells whether the buffer now ends between two frames. */
    private boolean copyPayload() {
        Transfer send = current;
        if (send == null) return true;
        if (isDirect(send)) return false;
        int count = (int) Math.min(buffer.remaining(), send.bytes.byteSize() - taken);
        MemorySegment.copy(send.bytes, taken, MemorySegment.ofBuffer(buffer), 0, count);
        buffer.position(buffer.position() + count);
        taken += count;
        if (taken < send.bytes.byteSize()) return false;
        buffered.add(send);
        current = null;
        return true;
    }

    private boolean writeDirectly(WritableByteChannel socket, Transfer send) throws IOException {
        long length = Math.min(send.bytes.byteSize() - taken, LONGEST_WRITE);
        int count = socket.write(send.bytes.asSlice(taken, length).asByteBuffer());
        taken += count;
        if (taken == send.bytes.byteSize()) {
            send.isDone = true;
            current = null;
        }
        return count > 0;
    }

    private static boolean isDirect(Transfer send) {
        return send.bytes.isNative() && send.bytes.byteSize() >= DIRECT_BYTES;
    }
}
