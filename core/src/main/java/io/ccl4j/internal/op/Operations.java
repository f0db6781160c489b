package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.internal.tensor.Mark;
import io.ccl4j.internal.tensor.Scratch;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** The operations of one group on one rank: admits them while the group is usable, and keeps its first failure. */
public final class Operations {
    private static final System.Logger LOG = System.getLogger("io.ccl4j");
    private static final Duration ABORT_LIMIT = Duration.ofSeconds(2);

    private final String group;
    private final Peers peers;
    private final Watcher watcher;
    private final Rules rules;
    private final Recorder recorder;
    private final AtomicLong transfers = new AtomicLong();
    private final AtomicLong collectives = new AtomicLong();
    private final AtomicLong running = new AtomicLong();
    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile @Nullable CclException failure;

    /**
     * What a group's settings say about its operations.
     *
     * @param messageLimit the most bytes that a self-describing message may make its receiver allocate
     */
    public record Rules(Duration timeout, boolean checked, long messageLimit) {}

    /** {@code connect} is given what to answer a roll call with. */
    public Operations(
            String group, Function<LongSupplier, Peers> connect, Rules rules, Watcher watcher, Recorder recorder) {
        this.group = group;
        this.peers = connect.apply(collectives::get);
        this.rules = rules;
        this.watcher = watcher;
        this.recorder = recorder;
    }

    public Recorder recorder() {
        return recorder;
    }

    /** Whether ranks agree on each operation. */
    public boolean isChecked() {
        return rules.checked;
    }

    public Peers peers() {
        return peers;
    }

    public Duration timeout() {
        return rules.timeout;
    }

    public @Nullable CclException failure() {
        return failure;
    }

    public void checkOpen() {
        if (closed.get()) throw new IllegalStateException("group " + group + " is closed");
    }

    public void checkUsable() {
        checkOpen();
        CclException cause = failure;
        if (cause != null) throw Failures.restate("the group has failed earlier: ", cause);
    }

    /** Numbers a call that only some ranks make. */
    public Ticket ticket(Subject subject) {
        return new Ticket(group, subject, false, transfers.incrementAndGet(), timeout());
    }

    /** Numbers a call that all ranks make, and so number alike. The making of the group is number 0. */
    public Ticket collectiveTicket(Subject subject, Duration limit) {
        return new Ticket(group, subject, true, collectives.getAndIncrement(), limit);
    }

    /** For a later step of the making of the group, which takes no number. */
    public Ticket setUpTicket(String step) {
        return new Ticket(group, new Subject(step, 0), false, 0, timeout());
    }

    /** Carries out an operation that has no tensors, and waits for it. */
    public void run(Ticket ticket, Function<Operation, Execution> start) {
        run(ticket, new Scratch(), Mark.PASSED, false, start);
    }

    /** Starts an operation, which takes over {@code held}. Unless it is async, it has succeeded when this returns. */
    public Operation run(Ticket ticket, Scratch held, Mark after, boolean async, Function<Operation, Execution> start) {

        // Counted first, so that either close() waits for it or it sees the close.
        running.incrementAndGet();
        if (closed.get()) {
            held.close();
            onEnd();
            checkUsable();
        }
        recorder.onStart(ticket);
        var operation = new Operation(this, ticket, held, after, async);
        operation.start(start);
        if (async || !operation.canAdvanceHere()) watcher.watch(operation);
        if (!async) operation.awaitAsCall();
        return operation;
    }

    /** Fails the group, unless it has failed before, and returns the first cause. Links touch no tensor afterwards. */
    public synchronized CclException fail(CclException cause) {
        CclException first = failure;
        if (first != null) return first;
        peers.leave(cause);
        CclException told = Failures.append(cause, recorder.summary());
        failure = told;
        LOG.log(System.Logger.Level.DEBUG, "Group {0} has failed: {1}", group, cause.getMessage());
        return told;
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
        recorder.flush();
    }

    void onEnd() {
        running.decrementAndGet();
    }

    /** Waits until no operation is running, and tells whether that came before the deadline. */
    public boolean drain(long deadline) {
        // An interrupt must not cut a close short, and would turn its sleeps into spins.
        boolean interrupted = Thread.interrupted();
        var idle = new Idle();
        while (running.get() > 0 && deadline - System.nanoTime() > 0) idle.pause();
        if (interrupted) Thread.currentThread().interrupt();
        return running.get() == 0;
    }
}
