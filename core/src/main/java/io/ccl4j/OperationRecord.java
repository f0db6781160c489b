package io.ccl4j;

import java.time.Duration;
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

    /** From the call to the end. */
    Duration duration();

    Optional<CclException> failure();
}
