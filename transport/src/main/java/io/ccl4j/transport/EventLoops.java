package io.ccl4j.transport;

import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.TimeUnit;

/** Starts and stops the threads that serve sockets. */
public final class EventLoops {
    private static final long STOP_SECONDS = 2;

    private EventLoops() {}

    /** Starts one daemon thread, so that a program that never closes its group can still exit. */
    public static EventLoopGroup start(String name) {
        return new MultiThreadIoEventLoopGroup(1, new DefaultThreadFactory(name, true), NioIoHandler.newFactory());
    }

    /** Closes the loop's sockets and waits, within a bound, for its thread to end. */
    public static void stop(EventLoopGroup loop) {
        loop.shutdownGracefully(0, STOP_SECONDS, TimeUnit.SECONDS).awaitUninterruptibly(STOP_SECONDS, TimeUnit.SECONDS);
    }
}
