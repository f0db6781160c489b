package io.ccl4j.spi;

import io.ccl4j.DType;
import java.lang.foreign.MemorySegment;

/** One rank's operations in one group, on host memory. Any thread may call, and no call may block. */
public interface HostCommunicator {
    Task send(MemorySegment buffer, DType type, int to, int tag);

    Task recv(MemorySegment buffer, DType type, int from, int tag);
}
