package io.ccl4j.conformance.reference;

import io.ccl4j.DType;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** What {@code Tensor.to(DType)} must give, worked out in exact arithmetic. A NaN may have any bits. */
public final class Conversion implements Expected {
    /** Ties and limits of every type. Each also comes with its sign turned, and with its two neighbours. */
    private static final double[] EDGES = {
        0,
        0.5,
        1.5,
        2.5,
        9,
        17,
        127.5,
        255.5,
        257,
        259,
        448,
        464,
        2049,
        2051,
        32767.5,
        57344,
        61440,
        65504,
        65520,
        65535.5,
        0x1p24 + 1,
        0x1p31,
        0x1p32,
        0x1.01p62,
        0x1.000001p62,
        0x1p63,
        0x1.01p63,
        0x1p64,
        0x1.FFp127,
        0x1p-10,
        0x1p-17,
        0x1p-25,
        0x1p-134,
        0x1p-150,
        1e300,
        Double.POSITIVE_INFINITY,
        Double.NaN
    };

    private final TensorData source;
    private final TensorData result;

    public Conversion(TensorData source, DType to) {
        this.source = source;
        result = TensorData.zeros(to, source.shape());
        DType from = source.type();
        for (int i = 0; i < source.count(); i++) {
            Number real = number(from, source.part(from.isComplex() ? 2 * i : i));
            Number imaginary = from.isComplex() ? number(from, source.part(2 * i + 1)) : BigInteger.ZERO;
            if (to == DType.BOOL) result.setPart(i, real.doubleValue() != 0 || imaginary.doubleValue() != 0 ? 1 : 0);
            else if (to.isInteger()) result.setPart(i, integer(to, real));
            else result.setPart(to.isComplex() ? 2 * i : i, nearest(to, real));
            if (to.isComplex()) result.setPart(2 * i + 1, nearest(to, imaginary));
        }
    }

    /** A vector of the values that are hard to convert from this type, and of some random ones. */
    public static TensorData hardValues(DType type) {
        List<Long> parts = new ArrayList<>();
        for (double edge : EDGES) {
            for (double value : new double[] {edge, -edge}) {
                long bits = isIntegral(type) ? integer(type, value) : nearest(type, value);
                parts.addAll(List.of(bits - 1, bits, bits + 1));
            }
        }
        new SplittableRandom(5).longs(30).forEach(parts::add);
        TensorData data = TensorData.zeros(type, parts.size() / (type.isComplex() ? 2 : 1));
        for (int n = 0; n < parts.size(); n++) data.setPart(n, type == DType.BOOL ? parts.get(n) & 1 : parts.get(n));
        return data;
    }

    @Override
    public TensorData poison() {
        return result.poison();
    }

    @Override
    public void check(TensorData actual) {
        if (!actual.toString().equals(result.toString()))
            throw new AssertionError("it is " + actual + ", not " + result);
        DType to = result.type();
        int parts = to.isComplex() ? 2 : 1;
        for (int n = 0; n < result.count() * parts; n++) {
            if (actual.part(n) == result.part(n)) continue;
            Number got = number(to, actual.part(n));
            Number wanted = number(to, result.part(n));
            if (got.equals(wanted)) continue;
            Number given =
                    number(source.type(), source.part(n / parts * (source.type().isComplex() ? 2 : 1)));
            throw new AssertionError(
                    "element %d, which was %s, is %s, but should be %s".formatted(n / parts, given, got, wanted));
        }
    }

    private static boolean isIntegral(DType type) {
        return type == DType.BOOL || type.isInteger();
    }

    private static boolean isSigned(DType type) {
        return type.name().startsWith("INT");
    }

    /** A BigInteger or a Double. */
    private static Number number(DType type, long bits) {
        if (!isIntegral(type)) return FloatEncoding.of(type).decode(bits);
        var value = new BigInteger(Long.toUnsignedString(bits));
        int width = Byte.SIZE * type.byteSize();
        return isSigned(type) && value.testBit(width - 1) ? value.subtract(BigInteger.ONE.shiftLeft(width)) : value;
    }

    private static long integer(DType type, Number value) {
        if (value instanceof BigInteger whole) return whole.longValue();
        if (Double.isNaN(value.doubleValue())) return 0;
        BigInteger end = BigInteger.ONE.shiftLeft(Byte.SIZE * type.byteSize() - (isSigned(type) ? 1 : 0));
        double bounded = Math.clamp(value.doubleValue(), -0x1p70, 0x1p70);
        return new BigDecimal(Math.abs(bounded) < 0x1p-9 ? 0 : bounded)
                .setScale(0, RoundingMode.HALF_EVEN)
                .toBigInteger()
                .min(end.subtract(BigInteger.ONE))
                .max(isSigned(type) ? end.negate() : BigInteger.ZERO)
                .longValue();
    }

    /** The bits of the nearest floating-point value. */
    private static long nearest(DType type, Number value) {
        FloatEncoding floats = FloatEncoding.of(type);
        double real =
                value instanceof BigInteger whole ? rounded(whole, floats.fractionBits() + 1) : value.doubleValue();
        if (Double.isNaN(real)) return floats.encode(real);
        long sign = floats.encode(Math.copySign(0.0, real));
        long overflow = floats.encode(floats.hasInfinity() ? Double.POSITIVE_INFINITY : Double.NaN);
        return sign | (Double.isInfinite(real) ? overflow : Math.min(floats.encode(Math.abs(real)), overflow));
    }

    /** Rounds an integer to so many significant bits, which a double then holds exactly. */
    private static double rounded(BigInteger value, int bits) {
        int dropped = Math.max(value.abs().bitLength() - bits, 0);
        var unit = new BigDecimal(BigInteger.ONE.shiftLeft(dropped));
        return Math.scalb(
                new BigDecimal(value).divide(unit, 0, RoundingMode.HALF_EVEN).doubleValue(), dropped);
    }
}
