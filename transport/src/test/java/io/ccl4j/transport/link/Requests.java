package io.ccl4j.transport.link;

import java.lang.foreign.MemorySegment;

/** Starts each send or receive of a test on a new request. */
final class Requests {
    private Requests() {}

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
