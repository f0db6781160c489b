package io.ccl4j.internal.tensor;

import io.ccl4j.CclException;
import io.ccl4j.internal.mapped.SharedSegment;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongFunction;

/** Shares host memory by moving it into a segment of its own, which lasts until its last user has closed it. */
final class HostExports implements Exports {
    static final HostExports INSTANCE = new HostExports();

    private record Attachment(SharedSegment segment, AtomicInteger users) {}

    /** Each segment is attached once, since views of two attachments could overlap without anyone noticing. */
    private final Map<Long, Attachment> attached = new HashMap<>();

    private HostExports() {}

    @Override
    public long importerId() {
        return 0;
    }

    @Override
    public LongFunction<byte[]> export(Storage storage, boolean local) {
        return storage.keys(() -> {
            byte[] key = new byte[Long.BYTES];
            storage.moveTo(() -> create(storage.byteSize(), key));
            return _ -> key;
        });
    }

    @Override
    public synchronized Block open(byte[] key, long bytes, boolean local) {
        long id = ByteBuffer.wrap(key).getLong();
        Attachment known = attached.get(id);
        SharedSegment segment = known != null ? known.segment : SharedSegment.attach(id);
        if (segment != null) return block(segment, bytes);
        throw new CclException(
                "the peer's memory is out of reach: both ranks must run as one user, and containers must share an IPC namespace");
    }

    @Override
    public Storage.Origin origin() {
        return Storage.Origin.WRAPPED;
    }

    private Block create(long bytes, byte[] key) {
        SharedSegment segment = SharedSegment.create(SharedSegment.HEADER + bytes, false);
        if (segment == null) {
            throw new CclException("the system refuses " + bytes
                    + " bytes of shared memory; see kernel.shmmax, kernel.shmall and kernel.shmmni");
        }
        ByteBuffer.wrap(key).putLong(segment.id());
        return block(segment, bytes);
    }

    @SuppressWarnings("MustBeClosedChecker") // the block closes it
    private synchronized Block block(SharedSegment segment, long bytes) {
        Attachment attachment =
                attached.computeIfAbsent(segment.id(), _ -> new Attachment(segment, new AtomicInteger()));
        attachment.users.incrementAndGet();
        Arena arena = Arena.ofShared();
        MemorySegment memory =
                segment.memory().asSlice(SharedSegment.HEADER, bytes).reinterpret(arena, _ -> detach(attachment));
        return new Block(memory, bytes, arena::close);
    }

    private synchronized void detach(Attachment attachment) {
        if (attachment.users.decrementAndGet() > 0) return;
        attached.remove(attachment.segment.id());
        attachment.segment.detach();
    }
}
