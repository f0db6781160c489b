package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.OperationRecord;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.TransferCall;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The times of one operation that somebody wants to hear of. They are fixed once it has ended.
 *
 * <p>A collective learns from its fingerprint check when the last rank arrived, and which that was. Any other call
 * adds up the time between the polls at which it could do nothing for want of a peer.
 */
final class Observation implements OperationRecord, IntConsumer {
    private static final int NOBODY = -1;

    final OperationInfo info;
    final OperationTracker tracker;

    // These are the recorder's.
    long traceId;

    @Nullable
    OperationEvent event;

    private Instant start = Instant.EPOCH;
    private long startedAt;
    private long nanos;
    private @Nullable CclException cause;

    private boolean hasTurn;
    private long turnAt;
    private boolean isIdle;
    private long idleAt;
    private long waitedNanos;
    private int last = NOBODY;

    /** Whether the wait is over and measured. A device's own thread may find that out while another polls. */
    private boolean settled;

    Observation(OperationInfo info, OperationTracker tracker) {
        this.info = info;
        this.tracker = tracker;
    }

    void begin() {
        start = Instant.now();
        startedAt = System.nanoTime();
        turnAt = startedAt;
    }

    /** The group's earlier collectives are out of the way, so the next fingerprint check is this one's. */
    void onTurn() {
        if (hasTurn) return;
        hasTurn = true;
        turnAt = System.nanoTime();
        waitedNanos = 0;
        tracker.control().onNextArrival(this);
    }

    /** All ranks have arrived, and this one was the last. */
    @Override
    public synchronized void accept(int lastToArrive) {
        if (settled) return;
        settled = true;
        last = lastToArrive;
        waitedNanos = last == tracker.control().members().rank() ? 0 : System.nanoTime() - turnAt;
    }

    void beforePoll() {
        if (isIdle) addWait(System.nanoTime() - idleAt);
        isIdle = false;
    }

    private synchronized void addWait(long more) {
        if (!settled) waitedNanos += more;
    }

    /** A poll could do nothing, for want of a peer. {@code awaited} are those that it may have been. */
    void onIdle(List<Integer> awaited) {
        isIdle = true;
        idleAt = System.nanoTime();
        if (awaited.size() == 1) last = awaited.getFirst();
    }

    synchronized void end(Call call, @Nullable CclException failure) {
        long now = System.nanoTime();
        nanos = now - startedAt;
        cause = failure;
        if (settled) return;
        settled = true;
        if (failure != null) {
            last = NOBODY;
            if (hasTurn) waitedNanos = now - turnAt;
        } else if (waitedNanos > 0
                && call instanceof TransferCall transfers
                && transfers.transfers().size() == 1) {
            // A receive from any rank knows only now whose message it has waited for.
            last = transfers.transfers().getFirst().peer();
        }
    }

    /** How long after the start the wait for peers began. */
    long nanosBeforeWait() {
        return turnAt - startedAt;
    }

    @Override
    public String group() {
        return info.group();
    }

    @Override
    public String operation() {
        return info.operation();
    }

    @Override
    public long sequence() {
        return info.sequence();
    }

    @Override
    public OptionalInt peer() {
        return info.peer() < 0 ? OptionalInt.empty() : OptionalInt.of(info.peer());
    }

    @Override
    public long bytes() {
        return info.bytes();
    }

    @Override
    public Instant start() {
        return start;
    }

    @Override
    public Duration duration() {
        return Duration.ofNanos(nanos);
    }

    @Override
    public Duration waited() {
        return Duration.ofNanos(waitedNanos);
    }

    @Override
    public OptionalInt lastToArrive() {
        return last < 0 ? OptionalInt.empty() : OptionalInt.of(last);
    }

    @Override
    public Optional<CclException> failure() {
        return Optional.ofNullable(cause);
    }

    @Override
    public String toString() {
        return info.toString();
    }
}
