package io.ccl4j.transport.link;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Starts each send or receive of a test on a new request, and waits. */
final class Requests {
    private Requests() {}

    /** Waits without polling any link. The test's timeout ends the wait by an interrupt. */
    static void await(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) pause();
    }

    /** Polls this request alone until it is done, as a blocking call does. */
    static Request finish(Request request) {
        while (!request.isDone()) {
            if (!request.poll()) pause();
        }
        return request;
    }

    private static void pause() {
        assertThat(Thread.currentThread().isInterrupted()).as("timed out").isFalse();
        LockSupport.parkNanos(100_000);
    }

    static Request send(LinkGroup group, int to, long tag, long signature, MemorySegment message) {
        var request = new Request();
        group.send(request, to, tag, signature, message, 0, message.byteSize());
        return request;
    }

    static Request receive(LinkGroup group, int from, long tag, long signature, MemorySegment message) {
        var request = new Request();
        group.receive(request, from, tag, signature, message, 0, message.byteSize());
        return request;
    }

    static Request receiveBytes(LinkGroup group, int from, long tag, long signature, int limit) {
        var request = new Request();
        group.receiveBytes(request, from, tag, signature, limit);
        return request;
    }
}
