package io.ccl4j.kernels;

/** The floating-point types that are narrower than {@code float}. */
public enum SmallFloat {
    FLOAT16(5, 10, true),
    BFLOAT16(8, 7, true),
    E5M2(5, 2, true),
    E4M3FN(4, 3, false);

    private final int fractionBits;
    private final int minExponent;
    private final int sign;
    private final int largest;
    private final boolean hasInfinity;

    SmallFloat(int exponentBits, int fractionBits, boolean hasInfinity) {
        this.fractionBits = fractionBits;
        this.minExponent = 2 - (1 << (exponentBits - 1));
        this.sign = 1 << (exponentBits + fractionBits);
        this.largest = hasInfinity ? sign - (1 << fractionBits) - 1 : sign - 2;
        this.hasInfinity = hasInfinity;
    }

    /** Rounds to nearest, ties to even. What is too large becomes infinity, or NaN if there is none. */
    public int encode(double value) {
        if (Double.isNaN(value)) return sign - 1;
        int signBit = Double.doubleToRawLongBits(value) < 0 ? sign : 0;
        if (Double.isInfinite(value)) return signBit | (largest + 1);
        int exponent = Math.max(Math.getExponent(value), minExponent);
        // The leading 1 of a normal value carries into the exponent field, and so does a round-up.
        int significand = (int) Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
        return signBit | Math.min(((exponent - minExponent) << fractionBits) + significand, largest + 1);
    }

    public double decode(int bits) {
        int magnitude = bits & (sign - 1);
        double value;
        if (magnitude > largest) {
            value = hasInfinity && magnitude == largest + 1 ? Double.POSITIVE_INFINITY : Double.NaN;
        } else {
            int steps = Math.max((magnitude >> fractionBits) - 1, 0);
            value = Math.scalb((double) (magnitude - (steps << fractionBits)), steps + minExponent - fractionBits);
        }
        return (bits & sign) == 0 ? value : -value;
    }
}
