package io.ccl4j.spi;

import io.ccl4j.DType;
import java.util.List;

/**
 * One rank of a vendor's communicator. Its calls queue work, and may wait for the peer the first time.
 *
 * <p>On one device no two calls overlap, and the calling thread is bound to it.
 */
public interface Communicator {
    /** A send or a receive of {@code count} elements, more than 0, with a rank of this communicator. */
    record Message(boolean isSend, long address, long count, DType type, int peer) {}

    void send(Message message, Launch launch);

    void recv(Message message, Launch launch);

    /** Queues messages that do not wait for each other. */
    void batch(List<Message> messages, Launch launch);

    /** Gives the communicator up. Its stream is idle. */
    void destroy();
}
