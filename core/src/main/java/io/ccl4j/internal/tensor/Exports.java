package io.ccl4j.internal.tensor;

import java.util.function.LongFunction;

/** Lets other ranks of the host map a device's memory. {@code local} says that both ranks are in this process. */
public interface Exports {
    /** The number by which exporters know this process. */
    long importerId();

    /** Returns a function from an importer's id to its key. The storage is pinned, and not empty. */
    LongFunction<byte[]> export(Storage storage, boolean local);

    /** Maps what a key stands for, until the block is freed. */
    Block open(byte[] key, long bytes, boolean local);

    /** What kind of memory {@link #open} gives. */
    Storage.Origin origin();
}
