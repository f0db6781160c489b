package io.ccl4j.kernels;

/**
 * What one clone of {@link ScalarFoldKernel} computes. The last three fields follow from the others, and are kept so
 * that they too are constants.
 *
 * @param width the bytes in an element
 * @param partialWidth the bytes in a partial result
 */
record FoldSpec(ElementType type, Operator operator, Pass pass, int width, int partialWidth, boolean floating) {
    FoldSpec(ElementType type, Operator operator, Pass pass) {
        this(type, operator, pass, type.width, partialWidth(type, operator), type.isFloating());
    }

    static int partialWidth(ElementType type, Operator operator) {
        if (type.isFloating()) return Math.max(type.width, Float.BYTES);
        return operator == Operator.AVG ? Long.BYTES : type.width;
    }

    boolean unsigned() {
        return type == ElementType.UINT8
                || type == ElementType.UINT16
                || type == ElementType.UINT32
                || type == ElementType.UINT64;
    }
}
