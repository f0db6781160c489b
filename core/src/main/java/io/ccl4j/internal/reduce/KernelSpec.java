package io.ccl4j.internal.reduce;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp.Kind;

/**
 * What one clone of a kernel computes. The last three fields follow from the others, and are kept so that they too are
 * constants.
 *
 * @param type any but a complex one
 * @param kind for bools, a bitwise one
 * @param width the bytes in an element
 * @param partialWidth the bytes in a partial result
 */
record KernelSpec(DType type, Kind kind, Pass pass, int width, int partialWidth, boolean floating) {
    KernelSpec(DType type, Kind kind, Pass pass) {
        this(type, kind, pass, type.byteSize(), partialWidth(type, kind), type.isFloatingPoint());
    }

    static int partialWidth(DType type, Kind kind) {
        if (type.isFloatingPoint()) return Math.max(type.byteSize(), Float.BYTES);
        return kind == Kind.AVG ? Long.BYTES : type.byteSize();
    }

    boolean unsigned() {
        return type == DType.UINT8 || type == DType.UINT16 || type == DType.UINT32 || type == DType.UINT64;
    }
}
