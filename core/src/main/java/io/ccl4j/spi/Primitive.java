package io.ccl4j.spi;

/** The calls of a {@link Communicator} that a vendor may lack. Those that it lacks are built from the others. */
public enum Primitive {
    BROADCAST,
    REDUCE,
    /** The all-to-all with a count for each rank. */
    ALL_TO_ALL,
    EVEN_ALL_TO_ALL,
    SCATTER,
    UNEVEN_ALL_GATHER,
    /** Only a rank beside torch_npu needs these, so nothing is built in their place. */
    GROUPED_MESSAGES
}
