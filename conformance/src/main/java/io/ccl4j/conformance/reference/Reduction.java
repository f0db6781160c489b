package io.ccl4j.conformance.reference;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The inputs of all ranks for a reduction, and the expected result, worked out by plain arithmetic.
 *
 * <p>The values repeat with a prime period, so that a large tensor costs little and a misplaced chunk is still
 * detected.
 */
public final class Reduction {
    /** One of each kind. */
    public static final List<ReduceOp> OPS = List.of(
            ReduceOp.SUM,
            ReduceOp.PRODUCT,
            ReduceOp.MIN,
            ReduceOp.MAX,
            ReduceOp.AVG,
            ReduceOp.BAND,
            ReduceOp.BOR,
            ReduceOp.BXOR,
            ReduceOp.premulSum(2));

    private static final int PERIOD = 4099;

    private final ReduceOp op;
    private final DType type;
    private final int ranks;
    private final int period;
    private final SplittableRandom random;
    private final List<TensorData> inputs;
    private final TensorData rounded;
    private final double[] exact;
    private final double[] tolerances;

    /** For tensors of up to {@code count} elements. With {@code nans}, the ranks take turns to give a NaN. */
    public Reduction(long seed, ReduceOp op, DType type, int ranks, long count, boolean nans) {
        this.op = op;
        this.type = type;
        this.ranks = ranks;
        period = Math.clamp(count, 1, PERIOD);
        random = new SplittableRandom(seed);
        inputs = Stream.generate(() -> TensorData.zeros(type, period))
                .limit(ranks)
                .toList();
        rounded = TensorData.zeros(type, period);
        exact = new double[period * parts()];
        tolerances = new double[exact.length];
        for (int n = 0; n < exact.length; n++) {
            if (isIntegral()) drawIntegral(n);
            else drawReal(n, nans && n % 3 == 0 ? n / 3 % ranks : -1);
        }
    }

    public static boolean isDefined(ReduceOp op, DType type) {
        return switch (op.kind()) {
            case SUM -> true;
            case PRODUCT, MIN, MAX -> !type.isComplex();
            case BAND, BOR, BXOR -> type == DType.BOOL || type.isInteger();
            case AVG -> type != DType.BOOL;
            case PREMUL_SUM -> type != DType.BOOL && !(type.isInteger() && op.factor() != Math.rint(op.factor()));
        };
    }

    /** A rank's elements from {@code first} on. */
    public TensorData input(int rank, long first, long... shape) {
        return tile(inputs.get(rank), first, shape);
    }

    /** The result's elements from {@code first} on. For bools and integers, a backend must give exactly these bits. */
    public TensorData result(long first, long... shape) {
        return tile(rounded, first, shape);
    }

    /** Like {@link #result}, with the tolerance of floating-point types. */
    public Expected answer(long first, long... shape) {
        if (isIntegral()) return result(first, shape);
        return new Expected() {
            @Override
            public TensorData poison() {
                return result(first, shape).poison();
            }

            @Override
            public void check(TensorData actual) {
                checkNear(actual, first);
            }
        };
    }

    private void checkNear(TensorData actual, long first) {
        FloatEncoding floats = FloatEncoding.of(type);
        for (int i = 0, numbers = actual.count() * parts(); i < numbers; i++) {
            long bits = actual.part(i);
            if (i >= exact.length && bits == actual.part(i - exact.length)) continue;
            int n = (int) ((first * parts() + i) % exact.length);
            double value = floats.decode(bits);
            if (Double.isNaN(exact[n]) ? Double.isNaN(value) : Math.abs(value - exact[n]) <= tolerances[n]) continue;
            List<Double> terms =
                    inputs.stream().map(input -> floats.decode(input.part(n))).toList();
            throw new AssertionError("element %d of %d is %s, but the %s of %s is %s, give or take %s"
                    .formatted(i / parts(), actual.count(), value, op, terms, exact[n], tolerances[n]));
        }
    }

    private void drawIntegral(int n) {
        long[] values = LongStream.generate(this::integralValue).limit(ranks).toArray();
        for (int rank = 0; rank < ranks; rank++) inputs.get(rank).setPart(n, values[rank]);
        long result = LongStream.of(values).reduce(this::combine).orElseThrow();
        if (op.kind() == ReduceOp.Kind.AVG) result = isSigned() ? result / ranks : Long.divideUnsigned(result, ranks);
        rounded.setPart(n, result * (long) op.factor());
    }

    /**
     * A random value, widened to 64 bits. Its bits are biased, so that a reduction over many ranks does not always end
     * in all zeros or all ones.
     */
    private long integralValue() {
        long rare = -1;
        for (int odds = ranks; odds > 0; odds /= 2) rare &= random.nextLong();
        boolean bool = type == DType.BOOL;
        long bits = switch (op.kind()) {
            case BAND -> ~rare;
            case BOR -> rare;
            case PRODUCT -> bool ? ~rare : random.nextLong() | (~rare & 1);
            case MIN -> bool ? ~rare : random.nextLong();
            case SUM, MAX -> bool ? rare : random.nextLong();
            default -> random.nextLong();
        };
        int unused = bool ? 63 : 64 - 8 * type.byteSize();
        return isSigned() ? (bits << unused) >> unused : (bits << unused) >>> unused;
    }

    private long combine(long a, long b) {
        boolean less = (isSigned() ? Long.compare(a, b) : Long.compareUnsigned(a, b)) < 0;
        return switch (op.kind()) {
            case SUM, AVG, PREMUL_SUM -> type == DType.BOOL ? a | b : a + b;
            case PRODUCT -> a * b;
            case MIN -> less ? a : b;
            case MAX -> less ? b : a;
            case BAND -> a & b;
            case BOR -> a | b;
            case BXOR -> a ^ b;
        };
    }

    /**
     * Draws the inputs of the nth floating-point number, and works out its result and tolerance.
     *
     * <p>A tolerance that allows for rounding at every step is too loose to test the narrow types. So every second
     * number is made of small powers of two, which no order of evaluation rounds, and gets no tolerance. Only a few
     * ranks give something other than the identity, so that even FP8 stays in range. Sometimes only one rank does, and
     * then no tolerance can hide that its value was dropped.
     */
    private void drawReal(int n, int rankWithNan) {
        FloatEncoding floats = FloatEncoding.of(type);
        boolean product = op.kind() == ReduceOp.Kind.PRODUCT;
        boolean selects = op.kind() == ReduceOp.Kind.MIN || op.kind() == ReduceOp.Kind.MAX;
        boolean roundsNowhere = n % 2 == 0 && !selects;
        int contributors = selects ? ranks : Math.min(ranks, roundsNowhere ? 3 - n / 2 % 3 : product ? 4 : 8);
        int firstContributor = random.nextInt(ranks);
        double result = 0;
        double magnitude = 0;
        for (int rank = 0; rank < ranks; rank++) {
            double drawn = roundsNowhere ? 1 + random.nextInt(2) : random.nextDouble(0.5, 2);
            if (Math.floorMod(rank - firstContributor, ranks) >= contributors) drawn = product ? 1 : 0;
            long bits = floats.encode(rank == rankWithNan ? Double.NaN : random.nextBoolean() ? drawn : -drawn);
            inputs.get(rank).setPart(n, bits);
            double term = floats.decode(bits) * op.factor() / (op.kind() == ReduceOp.Kind.AVG ? ranks : 1);
            result = rank == 0 ? term : combine(result, term);
            magnitude = product ? Math.abs(result) : magnitude + Math.abs(term);
        }
        boolean scalesExactly = op.kind() != ReduceOp.Kind.AVG && (op.factor() == 1 || op.factor() == 2);
        exact[n] = result;
        tolerances[n] = selects || (roundsNowhere && scalesExactly) ? 0 : floats.tolerance(contributors + 2, magnitude);
        rounded.setPart(n, floats.encode(result));
    }

    private double combine(double a, double b) {
        return switch (op.kind()) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            default -> a + b;
        };
    }

    private TensorData tile(TensorData pattern, long first, long[] shape) {
        TensorData data = TensorData.zeros(type, shape);
        int from = (int) (first % period) * type.byteSize();
        for (int to = 0; to < data.bytes().length; from = 0) {
            int length = Math.min(pattern.bytes().length - from, data.bytes().length - to);
            System.arraycopy(pattern.bytes(), from, data.bytes(), to, length);
            to += length;
        }
        return data;
    }

    private int parts() {
        return type.isComplex() ? 2 : 1;
    }

    private boolean isIntegral() {
        return type == DType.BOOL || type.isInteger();
    }

    private boolean isSigned() {
        return type.name().startsWith("INT");
    }
}
