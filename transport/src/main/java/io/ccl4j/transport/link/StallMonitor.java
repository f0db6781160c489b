package io.ccl4j.transport.link;

import io.ccl4j.transport.EventLoops;
import io.netty.channel.EventLoop;
import java.time.Duration;

/**
 * Keeps a link's sender from waiting on frames that no thread reads. Guarded by the link's lock.
 *
 * <p>A ring is read only by a thread that waits for a request on that link, and the peer may have no such thread. So a
 * sender that has been stuck for a while sends a WAKE frame on the socket, which makes the peer's event loop drain the
 * ring. This rank may have no such thread either, for example when it has only credit left to write. So while the
 * sender has unfinished work, a timer on the event loop polls the link whenever nothing has been written since the last
 * tick.
 */
final class StallMonitor {
    /** A peer that is polling makes room much sooner than this, and is spared the wake-up. */
    private static final long WAKE_AFTER_NANOS = 1_000_000;

    private static final long SHORTEST_TICK_MILLIS = 5;
    private static final long LONGEST_TICK_MILLIS = 80;

    private final EventLoop loop;
    private final Sender sender;
    private final ControlQueue controls;
    private final Runnable onTick;

    // Each of these is the sender's count of written frames at some moment.
    private long writtenAtWake;
    private long writtenAtPoll = -1;

    private long progressAtTick;

    private long stuckSinceNanos;
    private long tickMillis = SHORTEST_TICK_MILLIS;
    private boolean timerRunning;

    /**
     * Whether the sender has had to wait since the last tick. A busy link keeps its timer, which is costly to start.
     */
    private boolean waitedSinceTick;

    /** {@code onTick} must take the link's lock, and end with {@link #restartTimer()}. */
    StallMonitor(EventLoop loop, Sender sender, ControlQueue controls, Runnable onTick) {
        this.loop = loop;
        this.sender = sender;
        this.controls = controls;
        this.onTick = onTick;
    }

    void afterFlush() {
        // The peer may have closed the group, and then has to say so even though none of its threads reads the ring.
        if (sender.lastJoinFrame() > writtenAtWake) wakePeer();
        if (!sender.hasUnfinishedWork()) return;
        waitedSinceTick = true;
        if (!timerRunning) startTimer(SHORTEST_TICK_MILLIS);
    }

    /** A thread has polled, and could not write the frames that the sender has waiting. */
    void onFruitlessPoll() {
        long now = System.nanoTime();
        if (writtenAtPoll != sender.written()) {
            writtenAtPoll = sender.written();
            stuckSinceNanos = now;
        } else if (now - stuckSinceNanos > WAKE_AFTER_NANOS) {
            wakePeer();
        }
    }

    /** Whether the sender has unfinished work and has done nothing since the last tick. */
    boolean isStalled() {
        return sender.hasUnfinishedWork() && sender.progress() == progressAtTick;
    }

    /** Makes the peer read the frames that have been written so far. One WAKE frame is enough for those. */
    void wakePeer() {
        long written = sender.written();
        if (written == writtenAtWake) return;
        if (sender.hasUnreadFrames()) controls.wakePeer();
        writtenAtWake = written;
    }

    /** Schedules the next tick, if one is needed. The ticks slow down while they achieve nothing. */
    void restartTimer() {
        timerRunning = false;
        if (waitedSinceTick || sender.hasUnfinishedWork()) {
            startTimer(isStalled() ? Math.min(2 * tickMillis, LONGEST_TICK_MILLIS) : SHORTEST_TICK_MILLIS);
        }
        waitedSinceTick = false;
    }

    private void startTimer(long millis) {
        timerRunning = true;
        tickMillis = millis;
        progressAtTick = sender.progress();
        EventLoops.schedule(loop, Duration.ofMillis(millis), onTick);
    }
}
