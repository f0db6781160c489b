package io.ccl4j.conformance.reference;

/** What a tensor should hold after an operation. */
public interface Answer {
    /** Values of the same type and shape that are wrong in every element, for an output to start with. */
    Data decoy();

    /** Throws an {@link AssertionError} that names the first wrong element. */
    void check(Data actual);
}
