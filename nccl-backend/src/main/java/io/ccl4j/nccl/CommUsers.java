package io.ccl4j.nccl;

/**
 * Counts the threads that are inside NCCL with one communicator, so that it is freed only when there are none. Nothing
 * here waits, and no lock is held while a thread is inside.
 */
final class CommUsers {
    private boolean isCalling;
    private int queries;
    private volatile boolean closed;

    /** Calls come one at a time. Returns false if the communicator is being given up. */
    synchronized boolean tryEnterCall() {
        if (closed) return false;
        isCalling = true;
        return true;
    }

    synchronized void leaveCall() {
        isCalling = false;
    }

    /** A query can always be made later, so it also gives way to a call. */
    synchronized boolean tryEnterQuery() {
        if (closed || isCalling) return false;
        queries++;
        return true;
    }

    synchronized void leaveQuery() {
        queries--;
    }

    synchronized boolean hasNoQuery() {
        return queries == 0;
    }

    synchronized boolean isEmpty() {
        return !isCalling && queries == 0;
    }

    /** Lets no more threads in. Only the first caller gets true, and it must free the communicator. */
    synchronized boolean close() {
        if (closed) return false;
        closed = true;
        return true;
    }

    boolean isClosed() {
        return closed;
    }
}
