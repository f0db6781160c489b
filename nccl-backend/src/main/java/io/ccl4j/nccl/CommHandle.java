package io.ccl4j.nccl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.spi.BackendSupport;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongPredicate;

/**
 * Owns a non-blocking ncclComm_t until it is aborted or destroyed. A call on it returns at once and is then polled, so
 * that another thread can abort it at a moment when nobody is inside NCCL.
 */
final class CommHandle {
    private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

    /** How long a step of giving the communicator up may wait, since it may be waiting for a peer. */
    private static final Duration PATIENCE = Duration.ofMillis(250);

    /** What NCCL's own thread may still use while it makes the communicator. */
    private final Arena initArguments = Arena.ofAuto();

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition freed = lock.newCondition();
    private final long context = Cuda.ctxGetCurrent();
    private final long freeBefore = Cuda.memGetInfo();
    private final boolean leavesCallsOpen;
    private final long comm;
    private long reservedBytes;
    private boolean isFreed;
    private volatile boolean abortWanted;

    CommHandle(NcclVersion version, int size, byte[] id, int rank) {
        leavesCallsOpen = !version.isAtLeast(2, 26);
        MemorySegment out = initArguments.allocate(JAVA_LONG);
        comm = Nccl.commInitRankConfig(out, size, id, rank, CommConfig.create(initArguments));
    }

    void awaitReady() {
        call("ncclCommInitRankConfig", _ -> false);
        reservedBytes = Math.max(0, freeBefore - Cuda.memGetInfo());
    }

    /** NCCL does not say what it holds, so this is by how much the GPU's free memory fell while it was made. */
    long reservedBytes() {
        return reservedBytes;
    }

    /** Makes a call, which returns false if NCCL is still working on it, and waits until its work is on the stream. */
    void call(String function, LongPredicate call) {
        lock.lock();
        try {
            checkNotAborted();
            if (!call.test(comm)) BackendSupport.await(() -> isCallOver(function), FOREVER);
            // Before 2.26 the communicator points into this thread's state until its next use, by when the thread may
            // have ended or put another call there. Any query but ncclCommGetAsyncError counts as that use.
            if (leavesCallsOpen) Nccl.commCount(comm);
        } finally {
            lock.unlock();
        }
    }

    /** The wait for a call has no limit of its own. The timeout of its operation ends it, with an abort. */
    private boolean isCallOver(String function) {
        if (Nccl.commGetAsyncError(comm, function)) return true;
        checkNotAborted();
        return false;
    }

    /**
     * Old releases keep an unfinished call in the state of its thread, which therefore stays until the abort is over.
     */
    private void checkNotAborted() {
        if (!abortWanted && !isFreed) return;
        while (!isFreed) freed.awaitUninterruptibly();
        throw new CclException("the communicator was aborted");
    }

    /** A thread that is in a call does its own checking. */
    void checkHealth() {
        if (!lock.tryLock()) return;
        try {
            if (!isFreed) Nccl.commGetAsyncError(comm, "ncclCommGetAsyncError");
        } finally {
            lock.unlock();
        }
    }

    /** Ends the calls and the kernels of these communicators, and frees them. */
    static void abort(List<CommHandle> handles) {
        handles.forEach(handle -> handle.abortWanted = true);
        handles.getFirst().detach(PATIENCE, () -> abortNow(handles));
    }

    private static void abortNow(List<CommHandle> handles) {
        List<CommHandle> held = handles.stream().filter(CommHandle::tryLock).toList();
        try {
            List<CommHandle> live =
                    held.stream().filter(handle -> !handle.isFreed).toList();
            Runnable aborts = () -> live.forEach(handle -> Nccl.commAbort(handle.comm));
            if (live.size() > 1) Nccl.group(aborts);
            else aborts.run();
        } finally {
            for (CommHandle handle : held) {
                handle.isFreed = true;
                handle.freed.signalAll();
                handle.lock.unlock();
            }
        }
    }

    /** It fails if an earlier abort is still under way, or NCCL_COMM_BLOCKING has made a call block after all. */
    private boolean tryLock() {
        try {
            return lock.tryLock(PATIENCE.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** An abort would be quicker, but drops what NCCL's threads have yet to send for work that has finished here. */
    void destroy() {
        if (!abortWanted) detach(PATIENCE.multipliedBy(2), this::destroyNow);
    }

    /** One thread does all of it, since an old release keeps the finalize in the state of its thread. */
    private void destroyNow() {
        lock.lock();
        try {
            if (isFreed) return;
            isFreed = true;
            if (isFinalizedInTime()) Nccl.commDestroy(comm);
            else Nccl.commAbort(comm);
        } finally {
            lock.unlock();
        }
    }

    private boolean isFinalizedInTime() {

        try {
            if (!Nccl.commGetAsyncError(comm, "ncclCommGetAsyncError")) return false;
            return Nccl.commFinalize(comm)
                    || BackendSupport.await(() -> Nccl.commGetAsyncError(comm, "ncclCommFinalize"), PATIENCE);
        } catch (NativeCallException e) {
            BackendSupport.log(Level.DEBUG, "A communicator has failed, and is aborted", e);
            return false;
        }
    }

    /**
     * Freeing a communicator waits for all the work on its GPU, an engine's too, and destroying one may wait for the
     * host's other ranks. Neither means that the device is lost, so after a while it is left to finish alone.
     */
    private void detach(Duration patience, Runnable free) {
        DetachedCalls.run(patience, () -> {
            try {
                Cuda.ctxSetCurrent(context);
                free.run();
            } catch (RuntimeException | Error e) {
                BackendSupport.log(Level.WARNING, "A communicator was not given back", e);
            }
        });
    }
}
