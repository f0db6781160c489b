package io.ccl4j.internal.control;

import io.ccl4j.DType;
import io.ccl4j.internal.util.ElementTypes;
import io.ccl4j.internal.util.ErrorText;

/**
 * The signature of a tensor's message: its type in the low byte and, if the ranks compare shapes, its shape above that.
 * It is never negative.
 *
 * <p>A short shape is spelt out in base 12, so that a mismatch can name it: {@code [96, 64]} is {@code b96a64}. Of a
 * longer one there is only a hash.
 */
public final class TensorSignature {
    private static final int RADIX = 12;
    private static final int MOST_DIGITS = 15;

    /** Above every number of {@link #MOST_DIGITS} digits. */
    private static final long HASHED = 1L << 54;

    private TensorSignature() {}

    public static long of(DType type) {
        return ElementTypes.code(type);
    }

    public static long of(DType type, long[] shape) {
        String digits = "b" + ErrorText.numbers(shape).replace(", ", "a");
        long code = digits.length() <= MOST_DIGITS
                ? Long.parseLong(digits, RADIX)
                : HASHED | (CallFingerprint.mix(0, CallFingerprint.hash(digits)) & (HASHED - 1));
        return code << Byte.SIZE | of(type);
    }

    static DType type(long signature) {
        return ElementTypes.of(signature & 0xFF);
    }

    /** What a message of this size holds, in words. */
    public static String describe(long signature, long bytes) {
        DType type = type(signature);
        String elements = ErrorText.elements(bytes / type.byteSize(), type);
        long code = signature >>> Byte.SIZE;
        if (code == 0) return elements;
        if (code >= HASHED) return elements + " in a shape whose hash is " + Long.toHexString(code - HASHED);
        return elements + " in shape ["
                + Long.toString(code, RADIX).substring(1).replace("a", ", ") + "]";
    }
}
