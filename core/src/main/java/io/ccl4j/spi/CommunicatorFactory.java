package io.ccl4j.spi;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/** Makes the vendor's communicators for one group, one at a time, on a thread that is bound to the device. */
public interface CommunicatorFactory {
    /**
     * The factory that serves the group, once it is known where its ranks are. Only {@link #device} and
     * {@link #firstHost} are called before this.
     *
     * @param timeout the group's limit for an operation
     */
    default CommunicatorFactory forGroup(Topology topology, Duration timeout) {
        return this;
    }

    /** The settings that must be equal on all ranks, by name. They are compared when the group is made. */
    Map<String, String> sharedSettings();

    /** Whether two ranks that talk get a communicator of their own. Otherwise the group makes one for all, at once. */
    boolean usesPairs();

    /** Whether the communicator of the whole group is made with the group, and not on first use. */
    default boolean connectsAtOnce() {
        return !usesPairs();
    }

    /** Whether the communicator of the whole group has this call. The answer is the same on all ranks. */
    default boolean has(Primitive primitive) {
        return primitive == Primitive.BROADCAST || primitive == Primitive.REDUCE || primitive == Primitive.ALL_TO_ALL;
    }

    /** Whether it can carry the messages of two ranks, where {@link #usesPairs()} would also give them their own. */
    default boolean groupCarriesMessages() {
        return true;
    }

    /**
     * Whether a batch with several peers has the group's communicator made, where it would otherwise make those of
     * several pairs. That succeeds if all ranks of the group take part in such batches at about the same time. The answer is the same on all ranks.
     */
    default boolean connectsForBatches() {
        return false;
    }

    /** Whether it has an uneven reduce-scatter for a reduction that the driver {@linkplain Driver#reduces does}. */
    default boolean reducesUneven(DType type, ReduceOp op) {
        return false;
    }

    /**
     * Throws if the vendor cannot make a communicator of these ranks of the group. Each of them asks, before the id is
     * made.
     */
    default void requireCanConnect(List<Integer> ranks, boolean forPair) {}

    /** The device that the settings give to a rank of the world, if they give one. */
    default OptionalInt device(int rank, int size) {
        return OptionalInt.empty();
    }

    /** The address of the host of the world's rank 0, if the settings name it. It stands in for {@code MASTER_ADDR}. */
    default Optional<String> firstHost() {
        return Optional.empty();
    }

    /** Makes the stream on which one of its communicators works. */
    default long createStream(Driver driver) {
        return driver.createStream();
    }

    /** Makes the id of a new communicator, on its rank 0. */
    byte[] newId(boolean forPair);

    /**
     * Joins the communicator of the whole group. The wait for the others is here or in {@link Communicator#awaitReady}.
     */
    Communicator joinGroup(byte[] id, int size, int rank);

    /** Joins the communicator of a pair as its rank 0 or 1, likewise. */
    Communicator joinPair(byte[] id, int rank);

    /**
     * Joins a communicator of this rank alone, with an id that it has made and that no other rank will use. The caller
     * destroys it at once. That is the only way to end the thread and the socket that a vendor keeps for an id. Empty if
     * the id holds nothing.
     */
    default Optional<Communicator> joinAlone(byte[] id) {
        return Optional.empty();
    }

    /** How long the vendor waits for a peer inside a call that nothing can abort, such as a join. Zero if it has none. */
    default Duration connectLimit() {
        return Duration.ZERO;
    }

    /** Aborts communicators that it has made. This may overlap other calls. */
    default void abort(List<Communicator> stuck) {
        stuck.forEach(Communicator::abort);
    }
}
