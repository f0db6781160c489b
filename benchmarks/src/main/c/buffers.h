/* What the C programs of scripts/compare write into their buffers. */
#ifndef BUFFERS_H
#define BUFFERS_H

#include <string.h>

/* Overwrites a rank's buffers with a new value. These bytes make ordinary floats, so that no sum takes a slow path. */
static inline void rewrite(float *in, long in_count, float *out, long out_count) {
    static unsigned turn;
    int value = 0x38 + (int)(turn++ % 8);
    memset(in, value, (size_t)in_count * sizeof *in);
    if (out != in) memset(out, value, (size_t)out_count * sizeof *out);
}

/* An element of a rank's input in the call whose result is checked. It is small, so that sums are exact. */
static inline float known(int rank, long index) {
    return (float)(1 + rank + 2 * (index % 1009));
}

#endif
