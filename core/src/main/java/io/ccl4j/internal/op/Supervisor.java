package io.ccl4j.internal.op;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ccl4j.internal.call.Call;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Looks after an operation that is slow: it keeps the timeout, looks for peers that have gone, and says what the
 * operation is waiting for. The thread that polls the operation calls it.
 */
final class Supervisor {
    /** Its place among the group's {@link SlowOperations}, which that class sets under its lock. */
    int slot;

    private final Operation<?> operation;
    private final OperationTracker tracker;
    private final Call call;
    private final Deadline deadline;
    private boolean isTimed;
    private boolean isListed;

    /** Another thread's question, whom the operation is waiting for. */
    private volatile @Nullable CompletableFuture<List<Integer>> question;

    Supervisor(Operation<?> operation, OperationTracker tracker, Call call) {
        this.operation = operation;
        this.tracker = tracker;
        this.call = call;
        deadline = new Deadline(tracker.clock(), tracker.control());
    }

    void startTimeout() {
        isTimed = true;
        deadline.start(call.timeout());
    }

    /** A blocking call's timeout runs from here, so that a quick one never reads the clock. */
    private void begin() {
        if (!isTimed) startTimeout();
        if (!isListed) tracker.slowOperations().add(this);
        isListed = true;
    }

    /** Called at each poll of a slow operation. It throws if the operation can no longer finish. */
    void check() {
        begin();
        CompletableFuture<List<Integer>> asked = question;
        if (asked != null) {
            question = null;
            asked.complete(awaited());
        }
        if (call.isCollective() && tracker.settings().checks())
            tracker.control().requireNoEarlyDeparture(operation.sequence());
        if (!operation.isEnding()) operation.checkPeersAlive();

        Cancellation cancellation = call.hasOwnLimit() && operation.isCancellable() ? operation.cancellation() : null;
        if (cancellation != null && !cancellation.hasExpired()) {
            // This limit only cancels, so the check below must not read the clock again and find it past.
            if (deadline.nanosLeft() > 0) return;
            // If it has met its partner after all, it may finish under the group's timeout.
            cancellation.askForExpiry();
            deadline.start(tracker.settings().timeout());
        }
        if (deadline.hasExpired()) throw deadline.explain(call, operation.sequence(), awaited(), operation.advice());
    }

    long nanosLeft() {
        begin();
        return deadline.nanosLeft();
    }

    /** How long the operation may go without a {@link #check()}, or 0 if it needs one now. */
    long nanosToNextCheck() {
        begin();
        return question != null ? 0 : Math.max(deadline.nanosLeft(), 1);
    }

    void end() {
        if (isListed) tracker.slowOperations().remove(this);
        isListed = false;
        isTimed = false;
    }

    /** Any thread may call, as long as the operation is among the slow ones. */
    SlowOperations.Unfinished describe() {
        CompletableFuture<List<Integer>> answer = call.peer() < 0 ? question : completedFuture(List.of(call.peer()));
        if (answer == null) {
            answer = new CompletableFuture<>();
            question = answer;
            operation.awaitedAs().wake();
        }
        return new SlowOperations.Unfinished(
                call.name(),
                operation.sequence(),
                call.bytes(),
                call.isCollective(),
                operation.toString(),
                deadline.age(),
                answer);
    }

    private List<Integer> awaited() {
        return operation.isEnding() ? List.of() : operation.awaited();
    }
}
