package io.ccl4j.internal.reduce;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp.Kind;

/**
 * What one clone of a kernel computes.
 *
 * @param type any but a complex one
 * @param kind for bools, a bitwise one
 * @param pair whether there are exactly two inputs, which leaves a flat loop with its bounds checks outside
 */
record Recipe(DType type, Kind kind, boolean pair, int width, boolean floating) {
    Recipe(DType type, Kind kind, boolean pair) {
        this(type, kind, pair, type.byteSize(), type.isFloatingPoint());
    }

    boolean unsigned() {
        return type == DType.UINT8 || type == DType.UINT16 || type == DType.UINT32 || type == DType.UINT64;
    }
}
