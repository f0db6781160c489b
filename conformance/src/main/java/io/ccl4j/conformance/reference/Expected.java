package io.ccl4j.conformance.reference;

/** What a tensor should hold after an operation. */
public interface Expected {
    /** Values of the same type and shape that are wrong in every element, for an output to start with. */
    TensorData poison();

    /** Throws an {@link AssertionError} that names the first wrong element. */
    void check(TensorData actual);
}
