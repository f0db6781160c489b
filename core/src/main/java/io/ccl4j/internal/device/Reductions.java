package io.ccl4j.internal.device;

import io.ccl4j.spi.Buffer;

/** One reduction's three collectives, on dense device buffers. Only the ranks that get a result write anything. */
interface Reductions {
    void allReduce(Buffer buffer);

    void reduce(Buffer buffer, int root);

    void reduceScatter(Buffer out, Buffer in, long[] counts);
}
