package io.ccl4j.cpu;

import io.ccl4j.DType;
import io.ccl4j.spi.HostCommunicator;
import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;

/** The cpu backend's operations, in terms of messages. */
record CpuCommunicator(HostLinks links) implements HostCommunicator {
    @Override
    public Task send(MemorySegment buffer, DType type, int to, int tag) {
        return links.send(buffer, type, to, tag);
    }

    @Override
    public Task recv(MemorySegment buffer, DType type, int from, int tag) {
        return links.recv(buffer, type, from, tag);
    }
}
