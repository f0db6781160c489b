package io.ccl4j.spi;

import io.ccl4j.DType;
import java.lang.foreign.MemorySegment;

/**
 * Messages between the ranks of one group: through shared memory within a host, and TCP between hosts.
 *
 * <p>Messages match by peer and tag, in order. A task throws when the type or the length of its message is not the one
 * expected, or when its peer has left. Once the group has failed, no buffer is touched again.
 *
 * <p>Only ccl4j implements this interface, which may gain methods.
 */
public interface HostLinks {
    int rank();

    int size();

    /** Names a rank's host. Every rank gets the same answer, and the ranks of one host have equal names. */
    default String host(int rank) {
        return "";
    }

    Task send(MemorySegment buffer, DType type, int to, int tag);

    Task recv(MemorySegment buffer, DType type, int from, int tag);

    /** Sends for the running collective, apart from users' messages. A peer in another collective never takes it. */
    Task sendPart(MemorySegment buffer, int to, int tag);

    Task recvPart(MemorySegment buffer, int from, int tag);
}
