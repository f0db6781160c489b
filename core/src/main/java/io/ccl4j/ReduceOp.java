package io.ccl4j;

import java.util.Arrays;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * How a reduction combines the values of the ranks.
 *
 * <p>Integers wrap, and NaN propagates. On bools, {@link #SUM} and {@link #MAX} mean "or", and {@link #PRODUCT} and
 * {@link #MIN} mean "and". Complex numbers take only {@link #SUM}, {@link #AVG} and {@link #premulSum}.
 */
public final class ReduceOp {
    /** The sum. */
    public static final ReduceOp SUM = new ReduceOp(Kind.SUM, 1);

    /** The product. */
    public static final ReduceOp PRODUCT = new ReduceOp(Kind.PRODUCT, 1);

    /** The least value. */
    public static final ReduceOp MIN = new ReduceOp(Kind.MIN, 1);

    /** The greatest value. */
    public static final ReduceOp MAX = new ReduceOp(Kind.MAX, 1);

    /** The sum divided by the number of ranks. Integers are truncated toward zero. Not for bools. */
    public static final ReduceOp AVG = new ReduceOp(Kind.AVG, 1);

    /** Bitwise "and", for integers and bools. */
    public static final ReduceOp BAND = new ReduceOp(Kind.BAND, 1);

    /** Bitwise "or", for integers and bools. */
    public static final ReduceOp BOR = new ReduceOp(Kind.BOR, 1);

    /** Bitwise "exclusive or", for integers and bools. */
    public static final ReduceOp BXOR = new ReduceOp(Kind.BXOR, 1);

    /** A reduction without its factor. */
    public enum Kind {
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

    private final Kind kind;
    private final double factor;

    private ReduceOp(Kind kind, double factor) {
        this.kind = kind;
        this.factor = factor;
    }

    /**
     * The sum of the values, each multiplied by {@code factor} first. Integers need a whole factor. Not for bools.
     *
     * @throws IllegalArgumentException if the factor is infinite or NaN
     */
    public static ReduceOp premulSum(double factor) {
        if (!Double.isFinite(factor)) {
            throw new IllegalArgumentException("premulSum needs a finite factor, not " + factor);
        }
        return new ReduceOp(Kind.PREMUL_SUM, factor);
    }

    /**
     * The reduction whose {@link Kind} has this name, in any letter case. {@code premul_sum} has the factor 1.
     *
     * @throws IllegalArgumentException if there is none
     */
    public static ReduceOp parse(String name) {
        for (ReduceOp op : new ReduceOp[] {SUM, PRODUCT, MIN, MAX, AVG, BAND, BOR, BXOR, premulSum(1)}) {
            if (op.kind.name().equalsIgnoreCase(name.strip())) return op;
        }
        String valid = Arrays.stream(Kind.values())
                .map(kind -> kind.name().toLowerCase(Locale.ROOT))
                .collect(Collectors.joining(", "));
        throw new IllegalArgumentException("unknown reduction \"" + name + "\"; use one of " + valid);
    }

    /** Which reduction this is. */
    public Kind kind() {
        return kind;
    }

    /** The factor of a {@link #premulSum}, and 1 for every other reduction. */
    public double factor() {
        return factor;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ReduceOp op && kind == op.kind && Double.compare(factor, op.factor) == 0;
    }

    @Override
    public int hashCode() {
        return 31 * kind.name().hashCode() + Double.hashCode(factor);
    }

    @Override
    public String toString() {
        return kind == Kind.PREMUL_SUM ? kind + "(" + factor + ")" : kind.name();
    }
}
