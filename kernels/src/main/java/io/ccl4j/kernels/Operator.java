package io.ccl4j.kernels;

/** How a {@link Fold} combines values. {@code fold.c} lists the constants in the same order. */
public enum Operator {
    SUM,
    PRODUCT,
    MIN,
    MAX,
    AVG,
    BAND,
    BOR,
    BXOR,
    PREMUL_SUM
}
