package io.ccl4j.internal.dispatch;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.op.OperationTracker;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Finds out when two blocking calls are waiting for each other, in a group that buffers no message. */
public final class DeadlockCheck {
    /** For this long, a thread that has not used the group yet may still post what a blocking call waits for. */
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(3);

    private static final long INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    private final OperationTracker tracker;
    private final Call call;
    private boolean started;
    private long due;

    public DeadlockCheck(OperationTracker tracker, Call call) {
        this.tracker = tracker;
        this.call = call;
    }

    /** Called each time that the call starts. */
    public void reset() {
        started = false;
    }

    /** Called when a message of the call has met its partner, and may be used for something else. */
    public void onMatch() {
        if (started) tracker.control().matching().forgetBlockedCall();
    }

    /** Whether the call blocks the group's only thread. It then has to keep being polled. */
    public boolean applies() {
        if (call.isAsync()) return false;
        if (!tracker.hasOneCaller()) tracker.control().matching().forgetBlockedCall();
        return tracker.hasOneCaller();
    }

    /** Called now and then while the call is slow. It throws if the call can never meet its partner. */
    public void poll(Supplier<List<LinkMessage>> unmatched) {
        if (!applies()) return;
        long now = tracker.clock().nanoTime();
        if (!started) due = now + PATIENCE_NANOS;
        started = true;
        if (now - due < 0) return;
        due = now + INTERVAL_NANOS;
        unmatched.get().stream()
                .findFirst()
                .filter(message -> message.peer() >= 0)
                .ifPresent(message ->
                        tracker.control().matching().requireNoDeadlock(message, message.isSend(), call.tag()));
    }
}
