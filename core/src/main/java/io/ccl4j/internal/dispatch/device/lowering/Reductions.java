package io.ccl4j.internal.dispatch.device.lowering;

import io.ccl4j.spi.Buffer;

/** One way to reduce dense device buffers that are not empty. Only the ranks that get a result write anything. */
interface Reductions {
    void allReduce(Buffer buffer);

    /** {@code out} may be {@code in}, and is written only on the root. */
    void reduce(Buffer out, Buffer in, int root);

    /** For parts of one size. */
    void reduceScatter(Buffer out, Buffer in);

    /** For parts of several sizes. Returns false, having done nothing, if it has no single call for that. */
    default boolean tryReduceScatter(Buffer out, Buffer in, long[] counts) {
        return false;
    }

    /** Whether it needs more scratch memory than the buffers take. */
    boolean needsMuchScratch();
}
