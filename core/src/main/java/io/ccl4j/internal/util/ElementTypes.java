package io.ccl4j.internal.util;

import io.ccl4j.CclException;
import io.ccl4j.DType;

/** The numbers by which ranks name element types to each other. */
public final class ElementTypes {
    private static final DType[] TYPES = DType.values();

    private ElementTypes() {}

    @SuppressWarnings("EnumOrdinal") // New types are appended, so the numbers stay.
    public static byte code(DType type) {
        return (byte) type.ordinal();
    }

    public static DType of(long code) {
        if (code < 0 || code >= TYPES.length) throw new CclException("a peer uses the unknown element type " + code);
        return TYPES[(int) code];
    }
}
