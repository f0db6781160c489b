package io.ccl4j.internal.tensor;

import java.util.function.LongFunction;

/** Hands one device's memory from a rank to another of its host. {@code local} says that both are in this process. */
public interface Exports {
    /** The number by which exporters know this process. */
    long importerId();

    /** Returns what makes the key for an importer's id. The caller holds the storage, which is not empty. */
    LongFunction<byte[]> export(Storage storage, boolean local);

    /** Maps what a key stands for, until the block is freed. */
    Block open(byte[] key, long bytes, boolean local);

    /** What kind of memory {@link #open} gives. */
    Storage.Origin origin();
}
