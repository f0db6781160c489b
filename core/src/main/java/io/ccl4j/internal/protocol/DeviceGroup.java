package io.ccl4j.internal.protocol;

import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Task;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * A group whose tensors a vendor's library carries. The other ranks agree on nothing first, so this rank must make just the
 * vendor's calls that they make, in the order in which the program asks.
 */
public non-sealed interface DeviceGroup extends ForeignGroup {
    /** Stands in place of a peer for the communicator of the whole group. */
    int ALL = -1;

    /** The backend's options with which it makes communicators as the other ranks do. */
    Map<String, String> backendOptions();

    /** Whether the other ranks make the group's communicator with the group, and not on first use. */
    boolean connectsAtOnce(CommunicatorFactory vendor);

    /** Queues what they then do first. */
    void warmUp(DeviceWork work);

    /** Whether a send that is in no batch has a communicator of the pair. All else uses the group's. */
    boolean usesPairs(CommunicatorFactory vendor);

    /** Gives the id of a new communicator to its other ranks. Its first rank calls this. */
    Task publishId(int peer, byte[] id);

    Task fetchId(int peer, Consumer<byte[]> action);

    /** Whether a tensor of an internal format travels as it is stored, padding included. Such a call is in place. */
    boolean movesStorage(Collective.Kind kind);

    boolean batchMovesStorage(CommunicatorFactory vendor);

    /** Throws {@link IllegalArgumentException} if the other ranks have no batches. */
    void checkBatch();

    /** Queues a send or a receive. Its buffer may be empty, but has an address. */
    void enqueue(Communicator.Message message, DeviceWork work);

    void enqueueBatch(List<Communicator.Message> messages, DeviceWork work);

    /**
     * Queues a collective, with buffers as in {@link HostGroup#start}. The all-reduce of a list comes here once for each
     * tensor.
     */
    void enqueue(Collective call, Buffer out, Buffer in, DeviceWork work);
}
