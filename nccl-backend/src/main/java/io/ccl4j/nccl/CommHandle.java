package io.ccl4j.nccl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.internal.SignalHandlers;
import io.ccl4j.spi.BackendSupport;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.LongPredicate;

/**
 * Owns an ncclComm_t until it is aborted or destroyed, which another thread may do at any moment.
 *
 * <p>A call on a <em>blocking</em> communicator stays inside NCCL while it waits for a peer. An abort inside an NCCL
 * group raises the flag that ends this wait, and frees nothing before the group ends, which is put off until the caller
 * has left. A call on a <em>non-blocking</em> communicator is polled, and its caller leaves between two polls.
 */
final class CommHandle {
    /** How long a caller waits for a communicator to be freed, which then goes on alone. */
    static final Duration PATIENCE = Duration.ofMillis(250);

    private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();
    private static final VarHandle ADDRESS = JAVA_LONG.varHandle();

    /** With this aid to debugging, every launch waits for its kernel, and so for the peers. */
    private static final boolean KERNELS_BLOCK = "1".equals(System.getenv("CUDA_LAUNCH_BLOCKING"));

    /** What NCCL may use for as long as the communicator lives. */
    private final Arena initArguments = Arena.ofAuto();

    /** NCCL writes the handle here before it waits for the other ranks, so a blocking init can be aborted too. */
    private final MemorySegment slot = initArguments.allocate(JAVA_LONG);

    private final CommUsers users = new CommUsers();
    private final long context = Cuda.ctxGetCurrent();
    private final NcclVersion version;
    private final CommConfig config;
    private final byte[] id;
    private final int size;
    private final int rank;

    private volatile boolean blocks;
    private volatile boolean isReady;
    private volatile boolean isAborted;
    private volatile long reservedBytes;

    CommHandle(NcclVersion version, CommConfig config, byte[] id, int size, int rank) {
        this.version = version;
        this.config = config;
        this.id = id.clone();
        this.size = size;
        this.rank = rank;
        blocks = config.blocking();
    }

    /** The ncclComm_t, or 0 before init has made one. */
    long address() {
        return (long) ADDRESS.getAcquire(slot, 0L);
    }

    String name() {
        return config.name();
    }

    /** Whether a call that needs no new connection returns at once, with nothing to poll. */
    boolean launchesAtOnce() {
        return !KERNELS_BLOCK && blocks;
    }

    /** Makes the communicator, together with the other ranks. NCCL loads its network plugins meanwhile. */
    void init() {
        long freeBefore = Cuda.memGetInfo().free();
        MemorySegment written = config.write(initArguments);
        LongPredicate init = _ -> Nccl.commInitRankConfig(slot, size, id, rank, written);
        SignalHandlers.guard("NCCL", () -> Cuda.outsideCaptures(() -> call("ncclCommInitRankConfig", init)));
        isReady = true;
        // Others may have freed more meanwhile than this has taken, yet a communicator always holds something.
        reservedBytes = Math.max(1, freeBefore - Cuda.memGetInfo().free());
    }

    /** What NCCL says that it holds, or else by how much the GPU's free memory fell during init. */
    long reservedBytes() {
        if (!version.reportsMemory() || !isReady || !users.tryEnterQuery()) return reservedBytes;
        try {
            reservedBytes = Math.max(1, Nccl.commMemStats(address()));
        } catch (NativeCallException e) {
            BackendSupport.log(Level.DEBUG, "NCCL does not say how much memory a communicator holds", e);
        } finally {
            users.leaveQuery();
        }
        return reservedBytes;
    }

    /** Makes a call, which returns false if NCCL is still working on it, and waits until its work is on the stream. */
    void call(String function, LongPredicate call) {
        if (!users.tryEnterCall()) throw aborted();
        boolean isOver;
        try {
            isOver = callAndPoll(function, call);
        } catch (NativeCallException e) {
            if (users.isClosed()) throw new CclException("the communicator was aborted", e);
            throw e;
        } finally {
            users.leaveCall();
        }
        // The abort still reads the unfinished call from the state of this thread, which therefore must not move on.
        if (!isOver && version.keepsCallsInThreads()) await(() -> isAborted);
        if (users.isClosed()) throw aborted();
    }

    /** Returns false if an abort has come first. The timeout of the call's operation brings that about. */
    private boolean callAndPoll(String function, LongPredicate call) {
        // A query does not wait, but may join NCCL's thread for a call, and two threads must not both do that.
        if (!blocks && !version.keepsCallsInThreads()) await(users::hasNoQuery);
        // NCCL_COMM_BLOCKING overrides the config, so the calls have the last word on the mode.
        if (!call.test(address())) blocks = false;
        // Init has shown the mode, and a blocking call is over when it returns.
        if (blocks && isReady) return true;
        // Before 2.24 a call may report success while it is still in progress, so there is always a poll.
        while (!Nccl.commGetAsyncError(address(), function)) {
            blocks = false;
            if (users.isClosed()) return false;
            await(() -> users.isClosed() || Nccl.commGetAsyncError(address(), function));
        }
        // Any query but ncclCommGetAsyncError takes the call out of this thread's state.
        if (!blocks && version.keepsCallsInThreads()) Nccl.commCount(address());
        return true;
    }

    /** A thread that is in a call does its own checking. */
    void checkHealth() {
        if (!isReady || !users.tryEnterQuery()) return;
        try {
            Nccl.commGetAsyncError(address(), "ncclCommGetAsyncError");
        } finally {
            users.leaveQuery();
        }
    }

    /** Ends the calls and the kernels of these communicators, and frees them. Before 2.22 it takes only one. */
    static void abort(List<CommHandle> handles) {
        List<CommHandle> closed =
                handles.stream().filter(handle -> handle.users.close()).toList();
        if (closed.isEmpty()) return;
        DetachedCalls.run(PATIENCE, DetachedCalls.BRIEFLY, closed.getFirst().inContext(() -> abortClosed(closed)));
    }

    private static void abortClosed(List<CommHandle> handles) {
        try {
            handles.forEach(handle -> await(handle::canBeAborted));
            List<CommHandle> made =
                    handles.stream().filter(handle -> handle.address() != 0).toList();
            Runnable aborts = () -> {
                try {
                    made.forEach(handle -> Nccl.commAbort(handle.address()));
                } finally {
                    made.forEach(handle -> await(handle.users::isEmpty));
                }
            };
            if (made.size() > 1 || made.stream().anyMatch(handle -> !handle.users.isEmpty())) Nccl.group(aborts);
            else aborts.run();
        } finally {
            handles.forEach(handle -> handle.isAborted = true);
        }
    }

    private boolean canBeAborted() {
        return users.isEmpty() || (blocks && version.groupsAborts() && address() != 0);
    }

    /**
     * Frees the communicator in order, which may wait for its other ranks. An abort would be quicker, but drops what
     * NCCL's threads have yet to send, for this rank or for a neighbour. So that comes only after the limit.
     */
    void destroy(Duration limit) {
        if (!isReady) abort(List.of(this));
        if (users.isClosed()) return;
        Duration atExit = limit.compareTo(PATIENCE) > 0 ? DetachedCalls.PATIENTLY : DetachedCalls.BRIEFLY;
        DetachedCalls.run(PATIENCE.multipliedBy(2), atExit, () -> {
            DetachedCalls.run(limit, atExit, inContext(this::finalizeAndDestroy));
            abort(List.of(this));
        });
    }

    /** One thread does both, since an old release keeps the finalize in the state of its thread. */
    private void finalizeAndDestroy() {
        try {
            call("ncclCommFinalize", Nccl::commFinalize);
        } catch (CclException e) {
            BackendSupport.log(Level.DEBUG, "A communicator was not finalized, and is aborted", e);
            return;
        }
        if (!users.close()) return;
        await(users::isEmpty);
        Nccl.commDestroy(address());
    }

    /** Prepares calls that free a communicator for another thread, where nobody could catch their failure. */
    private Runnable inContext(Runnable free) {
        return () -> {
            try {
                Cuda.ctxSetCurrent(context);
                Cuda.outsideCaptures(free);
            } catch (RuntimeException | Error e) {
                BackendSupport.log(Level.WARNING, "A communicator was not given back", e);
            }
        };
    }

    private static void await(BooleanSupplier condition) {
        BackendSupport.await(condition, FOREVER);
    }

    private static CclException aborted() {
        return new CclException("the communicator was aborted");
    }
}
