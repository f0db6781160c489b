package io.ccl4j.conformance.reference;

import io.ccl4j.DType;

/** A binary floating-point encoding, worked out from the widths of its fields. */
record FloatEncoding(int exponentBits, int fractionBits, boolean hasInfinity) {
    /** The encoding of a real type, or of each part of a complex one. */
    static FloatEncoding of(DType type) {
        return switch (type) {
            case FLOAT8_E4M3FN -> new FloatEncoding(4, 3, false);
            case FLOAT8_E5M2 -> new FloatEncoding(5, 2, true);
            case FLOAT16 -> new FloatEncoding(5, 10, true);
            case BFLOAT16 -> new FloatEncoding(8, 7, true);
            case FLOAT32, COMPLEX64 -> new FloatEncoding(8, 23, true);
            case FLOAT64, COMPLEX128 -> new FloatEncoding(11, 52, true);
            default -> throw new IllegalArgumentException(type + " is not a floating-point type");
        };
    }

    double decode(long bits) {
        long magnitude = bits & (signBit() - 1);
        long fraction = magnitude & ((1L << fractionBits) - 1);
        int exponent = (int) (magnitude >>> fractionBits);
        double value;
        if (hasInfinity ? magnitude > infinity() : magnitude == signBit() - 1) value = Double.NaN;
        else if (hasInfinity && magnitude == infinity()) value = Double.POSITIVE_INFINITY;
        else if (exponent == 0) value = fraction * smallest();
        else value = Math.scalb((double) (fraction + (1L << fractionBits)), exponent - bias() - fractionBits);
        return (bits & signBit()) == 0 ? value : -value;
    }

    /** Rounds to nearest, ties to even. The value must be in range. */
    long encode(double value) {
        if (Double.isNaN(value)) return signBit() - 1;
        long sign = Double.doubleToRawLongBits(value) < 0 ? signBit() : 0;
        if (Double.isInfinite(value)) return sign | infinity();
        int exponent = Math.max(Math.getExponent(value), 1 - bias());
        long significand = (long) Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
        // The significand's leading bit, and a carry out of it, add to the exponent field.
        return sign | (((long) (exponent + bias() - 1) << fractionBits) + significand);
    }

    /**
     * The error that a result may have after this many roundings of values up to {@code magnitude}. For float64 the
     * bound is doubled, since the reference rounds as much as the code under test.
     */
    double tolerance(int roundings, double magnitude) {
        double step = Math.max(Math.scalb(0.5, -fractionBits), Math.ulp(1.0));
        return Math.expm1(roundings * Math.log1p(step)) * magnitude + roundings * smallest();
    }

    private double smallest() {
        return Math.scalb(1.0, 1 - bias() - fractionBits);
    }

    private int bias() {
        return (1 << (exponentBits - 1)) - 1;
    }

    private long signBit() {
        return 1L << (exponentBits + fractionBits);
    }

    private long infinity() {
        return ((1L << exponentBits) - 1) << fractionBits;
    }
}
