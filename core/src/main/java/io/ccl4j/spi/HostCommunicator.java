package io.ccl4j.spi;

import io.ccl4j.DType;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * One rank's operations in one group, on host memory. Any thread may call, and no call may block.
 *
 * <p>Collectives run one at a time. Their lists have a buffer for each rank, which may be empty, and their inputs and
 * outputs do not overlap. A buffer may be cut at any multiple of 16 bytes.
 */
public interface HostCommunicator {
    Task send(MemorySegment buffer, DType type, int to, int tag);

    Task recv(MemorySegment buffer, DType type, int from, int tag);

    Task broadcast(MemorySegment buffer, int root);

    /**
     * With checks on, a tiny all-reduce of one tensor travels inside the check, and this is not called. It is tiny if
     * its bytes times the group's size, rounded up to a power of two, are at most 1 KiB.
     */
    Task allReduce(MemorySegment buffer, Reducer reducer);

    /** Writes the buffer on the root alone. */
    Task reduce(MemorySegment buffer, Reducer reducer, int root);

    Task allGather(List<MemorySegment> out, MemorySegment in);

    Task reduceScatter(MemorySegment out, List<MemorySegment> in, Reducer reducer);

    /** Also serves gather and scatter. */
    Task allToAll(List<MemorySegment> out, List<MemorySegment> in);

    /** The memory that it keeps between operations. */
    long reservedBytes();

    /** Gives that memory back. No operation is running, or will. It may be called again. */
    void close();
}
