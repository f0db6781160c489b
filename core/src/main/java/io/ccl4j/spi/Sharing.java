package io.ccl4j.spi;

/** Lets the ranks of one host map each other's device memory. The calling thread is bound to the device. */
public interface Sharing {
    /** An allocation that other processes can map. */
    interface Export {
        /** Allows a process to map the allocation, and returns its key. It may be called again for one process. */
        byte[] admit(long importerId);

        /** Called once, when every importer has closed and before the allocation is freed. */
        void close();
    }

    /** Another process's allocation in this one, until {@code unmap} is run. */
    record Mapping(long address, Runnable unmap) {}

    /** The number by which exporters know this process. */
    long importerId();

    /** Called at most once for an allocation, with the address and the size that {@link Driver#allocate} had. */
    Export export(long address, long bytes);

    /** A process opens a key again only after it has unmapped it. */
    Mapping open(byte[] key);

    /** Lets this device use the addresses of another device of this process. It may be called again. */
    void reach(int device);

    /** Whether only {@link Driver#copyStrided} may touch what is opened or reached. */
    boolean needsStridedCopy();
}
