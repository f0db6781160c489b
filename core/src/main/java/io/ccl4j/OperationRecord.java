package io.ccl4j;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalInt;

/** An operation that has ended. Only ccl4j implements this interface, which may gain methods. */
public interface OperationRecord {
    /** The group's name, such as {@code world} or {@code world[0, 2]}. */
    String group();

    /** The method's name, such as {@code send}, {@code batch} or {@code allReduce}. */
    String operation();

    /** Counts the group's collectives from 1, alike on all ranks, and separately this rank's other calls. */
    long sequence();

    /** The other rank of a send or a receive. */
    OptionalInt peer();

    /** The size of its tensors; of a collective's larger side. */
    long bytes();

    /** When the call was made, by this host's clock. */
    default Instant start() {
        return Instant.EPOCH;
    }

    /** From the call to the end. */
    Duration duration();

    /**
     * The part of the duration that was spent waiting for peers. For a collective that is from its turn, after the group's
     * earlier ones, until all ranks had made the call. For any other call it is the time in which nothing could move.
     */
    default Duration waited() {
        return Duration.ZERO;
    }

    /**
     * The rank that made a collective's call last, which may be this one, or the peer that another call waited for last.
     * A collective that all ranks had queued behind an earlier one names the same rank as that one.
     * Ranks that come at almost the same time may each name another. It is empty if a send or a receive did not wait, if
     * the ranks never all came, and for a collective that {@code CCL4J_CHECKS=off} leaves unchecked.
     */
    default OptionalInt lastToArrive() {
        return OptionalInt.empty();
    }

    Optional<CclException> failure();
}
