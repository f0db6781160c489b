package io.ccl4j.transport.link;

import io.netty.buffer.ByteBuf;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** What a caller says first: which job and ranks the lane is for, and the ring that it proposes. One byte answers it. */
record Hello(UUID job, int from, int to, @Nullable UUID ring) {
    static final int BYTES = 48;
    static final byte USE_SOCKET = 1;
    static final byte USE_RING = 2;

    private static final int MAGIC = 0x63636c34;
    private static final int VERSION = 1;
    private static final UUID NO_RING = new UUID(0, 0);

    static Hello read(ByteBuf in) {
        if (in.readInt() != MAGIC || in.readInt() != VERSION) throw new ProtocolViolation("an unknown greeting");
        var job = new UUID(in.readLong(), in.readLong());
        int from = in.readInt();
        int to = in.readInt();
        var ring = new UUID(in.readLong(), in.readLong());
        return new Hello(job, from, to, ring.equals(NO_RING) ? null : ring);
    }

    ByteBuf write(ByteBuf out) {
        write(out.writeInt(MAGIC).writeInt(VERSION), job);
        return write(out.writeInt(from).writeInt(to), ring == null ? NO_RING : ring);
    }

    private static ByteBuf write(ByteBuf out, UUID id) {
        return out.writeLong(id.getMostSignificantBits()).writeLong(id.getLeastSignificantBits());
    }
}
