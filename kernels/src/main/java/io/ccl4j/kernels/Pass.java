package io.ccl4j.kernels;

/**
 * A kernel's place in a reduction. Each pass is a flat loop that adds one input to partial results, which keep the
 * accumulator's type. {@code fold.c} lists the constants in the same order.
 */
public enum Pass {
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
    public static Pass adding(int input, int count) {
        if (count <= 2) return count == 1 ? SINGLE : PAIR;
        if (input == 1) return FIRST;
        return input == count - 1 ? LAST : MIDDLE;
    }

    public boolean readsPartials() {
        return this == MIDDLE || this == LAST;
    }

    public boolean writesPartials() {
        return this == FIRST || this == MIDDLE;
    }
}
