package io.ccl4j.internal.tensor;

import java.lang.foreign.MemorySegment;

/**
 * The memory of one device. Every method has finished when it returns, and its caller has pinned the storages.
 *
 * <p>The two views of a copy have one type and one shape, are not empty, and do not overlap. At most one is indexed.
 */
public interface Memory {
    String name();

    boolean isEmulated();

    default boolean isLost() {
        return false;
    }

    /** Throws the reason for the loss, if the device is lost. */
    default void requireNotLost() {}

    /** Records that the program has got, or has given, an address, a stream or a handle of the vendor's. */
    default void noteEngine() {}

    Pool pool();

    /** Frees the memory that is kept for reuse. */
    default void emptyCache() {
        pool().emptyCache();
    }

    /** Dense host scratch like {@code model}, of the kind that this device copies to and from fastest. */
    default View allocateOnHost(MemoryScope scratch, View model) {
        return scratch.allocateLike(HostMemory.INSTANCE, model);
    }

    /** The segment that stands for memory at an address. On a device it has length 0. */
    MemorySegment at(long address, long bytes);

    /** Records an event behind the work that is on a stream now. The caller closes the event. */
    StreamEvent recordEvent(long stream);

    /** How other ranks get at this memory. Throws if they cannot, saying why. */
    Exports exports();

    void zero(Storage storage);

    /** Copies within this device. */
    void copy(View to, View from);

    /** Like {@link #copy}, between dense views of different types. */
    void convert(View to, View from);

    /** Copies from the host to this device. */
    void write(View to, View host);

    /** Copies from this device to the host. */
    void read(View host, View from);
}
