package io.ccl4j.hccl;

import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.internal.NativeProcess;
import io.ccl4j.spi.BackendSupport;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Shuts CANN down as the process exits, after the last shutdown hook. Otherwise HCCL's static destructors would destroy
 * the communicators under whoever is still using them, and wait for every rank that has yet to come to a root.
 *
 * <p>What is open is noted here from inside a {@link CannGate}.
 */
final class CannShutdown {
    /** How long calls and queued work get to end. */
    private static final Duration SETTLING = Duration.ofSeconds(1);

    /** Each communicator may take seconds to destroy. */
    private static final Duration LIMIT = Duration.ofMinutes(1);

    // The context of each device, stream and communicator.
    static final Map<Integer, Long> DEVICES = new ConcurrentHashMap<>();
    static final Map<Long, Long> STREAMS = new ConcurrentHashMap<>();
    static final Map<Long, Long> COMMUNICATORS = new ConcurrentHashMap<>();

    /** The root infos of this process whose communicators have not been made. */
    static final Set<ByteBuffer> WAITING_ROOTS = ConcurrentHashMap.newKeySet();

    private static volatile boolean hasEngine;

    private CannShutdown() {}

    static void arrange(Cann cann) {
        NativeProcess.afterShutdownHooks(() -> run(cann), LIMIT);
    }

    /** Another library uses CANN too. It may need it to the very end, or have finalised it already. */
    static void leaveToEngine() {
        hasEngine = true;
    }

    static boolean hasEngine() {
        return hasEngine;
    }

    /** Returns whether the vendor's destructors can safely run. */
    private static boolean run(Cann cann) {
        CannGate.shutAll();
        if (!BackendSupport.await(CannGate::isNobodyInside, SETTLING) || !WAITING_ROOTS.isEmpty()) return false;
        if (hasEngine) return true;
        try {
            if (!BackendSupport.await(CannShutdown::areStreamsIdle, SETTLING)) return false;
            COMMUNICATORS.forEach((comm, context) -> in(context, () -> Hccl.commDestroy(comm)));
            STREAMS.forEach((stream, context) -> in(context, () -> Acl.destroyStream(stream)));
            DEVICES.forEach((device, context) -> in(context, () -> Acl.resetDevice(device)));
            if (cann.has("aclFinalizeReference")) Acl.finalizeReference();
            else Acl.finalizeAll();
            return true;
        } catch (NativeCallException deviceHasFailed) {
            return false;
        }
    }

    private static boolean areStreamsIdle() {
        return STREAMS.entrySet().stream().allMatch(stream -> {
            Acl.setCurrentContext(stream.getValue());
            return Acl.isStreamIdle(stream.getKey());
        });
    }

    private static void in(long context, Runnable call) {
        Acl.setCurrentContext(context);
        call.run();
    }
}
