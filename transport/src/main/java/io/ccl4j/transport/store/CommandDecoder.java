package io.ccl4j.transport.store;

import io.ccl4j.transport.PendingHandshakes;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.codec.CorruptedFrameException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a client's bytes into {@link Command}s, wherever the packets end. Memory is taken only for bytes that have
 * arrived, never on the word of a length or a count.
 */
final class CommandDecoder extends ByteToMessageDecoder {
    private static final List<Opcode> OPCODES = List.of(Opcode.values());

    private final List<byte[]> fields = new ArrayList<>();
    private final PendingHandshakes handshakes;
    private final Quota quota;
    private final TransferTimeout timeout;
    private long weight;
    private long charged;
    private @Nullable Opcode opcode;
    private int fieldCount;
    private boolean validated;
    private boolean corrupted;

    CommandDecoder(PendingHandshakes handshakes, Quota quota, TransferTimeout timeout) {
        this.handshakes = handshakes;
        this.quota = quota;
        this.timeout = timeout;
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
        if (corrupted) {
            in.skipBytes(in.readableBytes());
            return;
        }
        readRequest(in, out);
        if (out.isEmpty()) {
            timeout.start();
            charge(weight + in.readableBytes());
        } else {
            handshakes.remove(context.channel());
            release();
        }
    }

    @Override
    protected void handlerRemoved0(ChannelHandlerContext context) {
        release();
    }

    private void release() {
        timeout.cancel();
        weight = 0;
        charge(0);
    }

    private void charge(long held) {
        quota.resize(charged, held);
        charged = held;
    }

    private void readRequest(ByteBuf in, List<Object> out) {
        if (opcode == null) opcode = readHeader(in);
        if (opcode == null) return;
        while (fields.size() < fieldCount) {
            byte[] field = readField(opcode.field(fields.size()), in);
            if (field == null) return;
            fields.add(field);
            weight += field.length + Quota.OVERHEAD;
            if (weight > Command.MAX_WEIGHT) throw corrupt("a request above " + Command.MAX_WEIGHT + " bytes");
        }
        if (opcode == Opcode.VALIDATE) {
            validated = Arrays.equals(fields.getFirst(), Field.int32(Opcode.MAGIC));
            if (!validated) throw corrupt("wrong magic number");
        }
        out.add(new Command(opcode, List.copyOf(fields)));
        opcode = null;
        fields.clear();
    }

    private @Nullable Opcode readHeader(ByteBuf in) {
        Opcode next = opcode(in.getUnsignedByte(in.readerIndex()));
        if ((next == Opcode.VALIDATE) == validated) throw corrupt("VALIDATE must come first, and only once");
        int headerBytes = next.isRepeated() ? 1 + Long.BYTES : 1;
        if (in.readableBytes() < headerBytes) return null;
        int entries = next.isRepeated() ? peekSize(in, 1, Opcode.MAX_ENTRIES) : 1;
        fieldCount = entries * next.fields.size();
        in.skipBytes(headerBytes);
        return next;
    }

    private Opcode opcode(int code) {
        for (Opcode known : OPCODES) {
            if (known.code == code) return known;
        }
        throw corrupt("unknown opcode " + code);
    }

    private byte @Nullable [] readField(Field kind, ByteBuf in) {
        int prefix = kind.hasLength() ? Long.BYTES : 0;
        if (in.readableBytes() < prefix) return null;
        int length = kind.hasLength() ? peekSize(in, 0, kind.bytes) : kind.bytes;
        if (in.readableBytes() < prefix + length) return null;
        byte[] content = new byte[length];
        in.skipBytes(prefix).readBytes(content);
        return content;
    }

    private int peekSize(ByteBuf in, int skip, int limit) {
        long size = in.getLongLE(in.readerIndex() + skip);
        if (size < 0 || size > limit) throw corrupt("size " + Long.toUnsignedString(size) + " is above " + limit);
        return (int) size;
    }

    /** Netty decodes what is left once more as the channel closes, and none of that may become a request. */
    private CorruptedFrameException corrupt(String reason) {
        corrupted = true;
        return new CorruptedFrameException(reason);
    }
}
