package io.ccl4j.transport;

import io.netty.channel.EventLoop;
import io.netty.channel.SingleThreadIoEventLoop;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Starts and stops the threads that serve sockets, and hands them tasks. */
public final class EventLoops {
    private static final long STOP_SECONDS = 2;
    private static final long RESTART_NANOS = 10_000_000;

    private EventLoops() {}

    /**
     * Starts one daemon thread, so that a program that never closes its group can still exit.
     *
     * @throws IOException if this process lacks the descriptors, the memory or the thread
     */
    public static EventLoop start(String name) throws IOException {
        NettySetup.apply();
        Shortages.readDescriptorLimit();
        try {
            var loop = new ResilientLoop(name);
            // Netty starts the thread with the first task, and a failure to start it belongs here.
            loop.execute(() -> {});
            return loop;
        } catch (RuntimeException | Error e) {
            throw new IOException("cannot start the thread " + name + ": " + Shortages.describe(e), e);
        }
    }

    /** Queues a task. Returns false if the loop has stopped, which happens only once its owner has been closed. */
    public static boolean execute(EventLoop loop, Runnable task) {
        try {
            loop.execute(task);
            return true;
        } catch (RejectedExecutionException stopped) {
            return false;
        }
    }

    /** Runs a task after a delay, unless the loop has stopped by then. */
    public static void schedule(EventLoop loop, Duration delay, Runnable task) {
        try {
            var _ = loop.schedule(task, delay.toNanos(), TimeUnit.NANOSECONDS);
        } catch (RejectedExecutionException stopped) {
            // The loop's owner has been closed, so the task has nothing left to do.
        }
    }

    /** Closes the loop's sockets and waits, within a bound, for its thread to end. */
    public static void stop(EventLoop loop) {
        loop.shutdownGracefully(0, STOP_SECONDS, TimeUnit.SECONDS).awaitUninterruptibly(STOP_SECONDS, TimeUnit.SECONDS);
    }

    /** Netty logs what a task throws, but its thread ends if the logger throws too. This loop carries on. */
    private static final class ResilientLoop extends SingleThreadIoEventLoop {
        ResilientLoop(String name) {
            super(null, new DefaultThreadFactory(name, true), NioIoHandler.newFactory());
        }

        @Override
        protected void run() {
            while (true) {
                try {
                    super.run();
                    return;
                } catch (Throwable unloggable) {
                    LockSupport.parkNanos(RESTART_NANOS);
                }
            }
        }
    }
}
