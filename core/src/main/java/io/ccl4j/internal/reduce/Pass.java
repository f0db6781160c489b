package io.ccl4j.internal.reduce;

/**
 * A kernel's place in a reduction. Each pass is a flat loop that adds one input to partial results, which keep the
 * accumulator's type. An inner loop over the inputs would check bounds at every access, at several times the cost.
 */
enum Pass {
    /** Turns a lone input into the result. */
    SINGLE,
    /** Turns two inputs into the result. */
    PAIR,
    /** Turns two inputs into partial results. */
    FIRST,
    /** Adds an input to partial results. */
    MIDDLE,
    /** Turns partial results and an input into the result. */
    LAST;

    /** Returns the pass that adds the input with this index. Input 0 has a pass of its own only if it is alone. */
    static Pass adding(int input, int count) {
        if (count <= 2) return count == 1 ? SINGLE : PAIR;
        if (input == 1) return FIRST;
        return input == count - 1 ? LAST : MIDDLE;
    }

    boolean readsPartials() {
        return this == MIDDLE || this == LAST;
    }

    boolean writesPartials() {
        return this == FIRST || this == MIDDLE;
    }
}
