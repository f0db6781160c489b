package io.ccl4j.internal.tensor;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.CclException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongFunction;

/**
 * Shares host memory as System V segments. Linux lets a removed segment be attached while anyone else has it, so no
 * crash leaves one behind, and the size of {@code /dev/shm} does not limit them.
 *
 * <p>A segment starts with a random number, since its id means another segment in another IPC namespace.
 */
final class HostExports implements Exports {
    static final HostExports INSTANCE = new HostExports();

    private record Attachment(long address, AtomicInteger users) {}

    private static final int HEADER = 64;
    private static final int IPC_PRIVATE = 0;
    private static final int IPC_RMID = 0;
    private static final int CREATE_FOR_OWNER = 0b1_110_000_000;

    /** Each segment is attached once, since views of two attachments could overlap without anyone noticing. */
    private final Map<ByteBuffer, Attachment> attached = new HashMap<>();

    private final MethodHandle shmget = function("shmget", JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_INT);
    private final MethodHandle shmat = function("shmat", JAVA_LONG, JAVA_INT, JAVA_LONG, JAVA_INT);
    private final MethodHandle shmctl = function("shmctl", JAVA_INT, JAVA_INT, JAVA_INT, JAVA_LONG);
    private final MethodHandle shmdt = function("shmdt", JAVA_INT, JAVA_LONG);

    private HostExports() {}

    @Override
    public long importerId() {
        return 0;
    }

    @Override
    public LongFunction<byte[]> export(Storage storage, boolean local) {
        return storage.keys(() -> {
            byte[] key = new byte[Integer.BYTES + Long.BYTES];
            storage.moveTo(() -> create(storage.byteSize(), key));
            return _ -> key;
        });
    }

    @Override
    public synchronized Block open(byte[] key, long bytes, boolean local) {
        Attachment known = attached.get(ByteBuffer.wrap(key));
        return block(key, known != null ? known.address : attach(key), bytes);
    }

    @Override
    public Storage.Origin origin() {
        return Storage.Origin.WRAPPED;
    }

    private long attach(byte[] key) {
        ByteBuffer fields = ByteBuffer.wrap(key);
        long address = call(shmat, fields.getInt(), 0L, 0);
        if (address != -1 && header(address).get(JAVA_LONG, 0) == fields.getLong()) return address;
        if (address != -1) call(shmdt, address);
        throw new CclException(
                "the peer's memory is out of reach: both ranks must run as one user, and containers must share an IPC namespace");
    }

    private Block create(long bytes, byte[] key) {
        int id = (int) call(shmget, IPC_PRIVATE, HEADER + bytes, CREATE_FOR_OWNER);
        long address = id == -1 ? -1 : call(shmat, id, 0L, 0);
        if (id != -1) call(shmctl, id, IPC_RMID, 0L);
        if (address == -1) {
            throw new CclException("the system refuses " + bytes
                    + " bytes of shared memory; see kernel.shmmax, kernel.shmall and kernel.shmmni");
        }
        long nonce = ThreadLocalRandom.current().nextLong();
        header(address).set(JAVA_LONG, 0, nonce);
        ByteBuffer.wrap(key).putInt(id).putLong(nonce);
        return block(key, address, bytes);
    }

    @SuppressWarnings("MustBeClosedChecker") // the block closes it
    private synchronized Block block(byte[] key, long address, long bytes) {
        ByteBuffer name = ByteBuffer.wrap(key);
        Attachment attachment = attached.computeIfAbsent(name, _ -> new Attachment(address, new AtomicInteger()));
        attachment.users.incrementAndGet();
        Arena arena = Arena.ofShared();
        MemorySegment memory =
                MemorySegment.ofAddress(address + HEADER).reinterpret(bytes, arena, _ -> detach(name, attachment));
        return new Block(memory, bytes, arena::close);
    }

    private synchronized void detach(ByteBuffer name, Attachment attachment) {
        if (attachment.users.decrementAndGet() > 0) return;
        attached.remove(name);
        call(shmdt, attachment.address);
    }

    private static MemorySegment header(long address) {
        return MemorySegment.ofAddress(address).reinterpret(HEADER);
    }

    private static MethodHandle function(String name, MemoryLayout result, MemoryLayout... arguments) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(
                linker.defaultLookup().findOrThrow(name), FunctionDescriptor.of(result, arguments));
    }

    private static long call(MethodHandle function, Object... arguments) {
        try {
            return ((Number) function.invokeWithArguments(arguments)).longValue();
        } catch (Throwable e) {
            throw new LinkageError("cannot call the C library", e);
        }
    }
}
