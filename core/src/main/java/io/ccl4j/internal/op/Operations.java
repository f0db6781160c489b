package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.internal.tensor.Scratch;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The operations of one group on one rank: admits them while the group is usable, and keeps its first failure. */
public final class Operations {
    private static final System.Logger LOG = System.getLogger("io.ccl4j");
    private static final Duration ABORT_LIMIT = Duration.ofSeconds(2);

    private final String group;
    private final Peers peers;
    private final Watcher watcher;
    private final Duration timeout;
    private final AtomicLong started = new AtomicLong();
    private final AtomicLong ended = new AtomicLong();
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile @Nullable CclException failure;

    public Operations(String group, Peers peers, Watcher watcher, Duration timeout) {
        this.group = group;
        this.peers = peers;
        this.watcher = watcher;
        this.timeout = timeout;
    }

    public Peers peers() {
        return peers;
    }

    public Duration timeout() {
        return timeout;
    }

    public @Nullable CclException failure() {
        return failure;
    }

    public void checkUsable() {
        if (closed.get()) throw new IllegalStateException("group " + group + " is closed");
        CclException cause = failure;
        if (cause != null) throw Failures.restate("the group has failed earlier: ", cause);
    }

    /**
     * Starts an operation, which takes over {@code held}. Unless it is async, it has succeeded when this returns.
     *
     * @param what its {@code toString} names the operation in errors
     */
    public Operation run(Object what, Scratch held, boolean async, Function<Operation, Execution> start) {
        var operation = new Operation(this, what, started.incrementAndGet(), held);
        // Counted first, so that either close() waits for it or it sees the close.
        if (closed.get()) {
            held.close();
            ended.incrementAndGet();
            checkUsable();
        }
        operation.start(start);
        if (async || !operation.canAdvanceHere()) watcher.watch(operation);
        if (!async) operation.awaitAsCall();
        return operation;
    }

    /** Runs a step of the group's own making. */
    public void run(String what, Function<Operation, Execution> start) {
        run(what, new Scratch(), false, start);
    }

    /** Fails the group, unless it has failed before, and returns the first cause. Links touch no tensor afterwards. */
    public synchronized CclException fail(CclException cause) {
        CclException first = failure;
        if (first != null) return first;
        peers.leave(cause);
        failure = cause;
        return cause;
    }

    /** Admits no more operations. Returns false if that was so already. */
    public boolean stopAdmitting() {
        return closed.compareAndSet(false, true);
    }

    /** Lets the running operations finish until {@code deadline}, fails the rest, and tells the peers. */
    public void finish(long deadline) {
        if (!drain(deadline) && failure == null) {
            var cause = new CclException("group " + group + " was closed while operations were still running");
            LOG.log(System.Logger.Level.WARNING, cause.getMessage());
            fail(cause);
        }
        drain(System.nanoTime() + ABORT_LIMIT.toNanos());
        peers.leave(null);
    }

    String name(Object what, long sequence) {
        return what + " (operation " + sequence + " of group " + group + ")";
    }

    void onEnd() {
        ended.incrementAndGet();
    }

    private boolean drain(long deadline) {
        // An interrupt must not cut a close short, and would turn its sleeps into spins.
        boolean interrupted = Thread.interrupted();
        var idle = new Idle();
        while (ended.get() != started.get() && deadline - System.nanoTime() > 0) idle.pause();
        if (interrupted) Thread.currentThread().interrupt();
        return ended.get() == started.get();
    }
}
