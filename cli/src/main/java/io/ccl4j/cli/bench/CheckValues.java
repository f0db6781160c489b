package io.ccl4j.cli.bench;

import static io.ccl4j.ReduceOp.AVG;
import static io.ccl4j.ReduceOp.MAX;
import static io.ccl4j.ReduceOp.MIN;
import static io.ccl4j.ReduceOp.PRODUCT;
import static io.ccl4j.ReduceOp.SUM;
import static java.util.stream.Collectors.joining;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * The inputs of a check, and the results that they must give.
 *
 * <p>Values come from a hash of their index, so that misplaced data is detected. They are small integers, and in each
 * element of a reduction all ranks but two give the identity. So results are exact in every type, in any order and for
 * any number of ranks, apart from the one division of an average.
 */
public record CheckValues(DType type, ReduceOp op, int ranks) {
    private static final List<ReduceOp> OPS = List.of(SUM, PRODUCT, MIN, MAX, AVG);
    private static final List<DType> TYPES = Arrays.stream(DType.values())
            .filter(type -> type.isInteger() || (type.isFloatingPoint() && type.byteSize() > 1))
            .toList();

    private static final int LARGEST = 100;
    private static final int LARGEST_OPERAND = 10;

    static CheckValues of(String type, String op, int ranks) {
        return new CheckValues(choose("--dtype", type, TYPES), choose("--op", op, OPS), ranks);
    }

    private static <T> T choose(String option, String name, List<T> choices) {
        for (T choice : choices) {
            if (name(choice).equalsIgnoreCase(name)) return choice;
        }
        String known = choices.stream().map(CheckValues::name).collect(joining(", "));
        throw new IllegalArgumentException("%s must be one of %s, not '%s'".formatted(option, known, name));
    }

    static String name(Object typeOrOp) {
        return String.valueOf(typeOrOp).toLowerCase(Locale.ROOT);
    }

    /** An element that a rank sends unchanged. It is never 0, which is what an output starts as. */
    float sent(int rank, long index) {
        return 1 + hash(rank, index, LARGEST);
    }

    /** An element that a rank gives to a reduction. */
    float operand(int rank, long index) {
        int place = Math.floorMod(rank - hash(2, index, ranks), ranks);
        if (place < 2) return term(place, index);
        return switch (op.kind()) {
            case PRODUCT -> 1;
            case MIN -> LARGEST;
            default -> 0;
        };
    }

    float reduced(long index) {
        float a = term(0, index);
        if (ranks == 1) return a;
        float b = term(1, index);
        return switch (op.kind()) {
            case PRODUCT -> a * b;
            case MIN -> Math.min(a, b);
            case MAX -> Math.max(a, b);
            case AVG -> type.isInteger() ? (float) Math.floor((a + b) / ranks) : (a + b) / ranks;
            default -> a + b;
        };
    }

    /** The relative error that a reduced element may have. */
    double tolerance() {
        if (!op.equals(AVG) || type.isInteger()) return 0;
        return type.byteSize() == Short.BYTES ? 0x1p-7 : 0x1p-22;
    }

    private static int term(int place, long index) {
        return 1 + hash(place, index, LARGEST_OPERAND);
    }

    private static int hash(int seed, long index, int bound) {
        long mixed = (index + ((long) seed << 42)) * 0x9E3779B97F4A7C15L;
        mixed = (mixed ^ (mixed >>> 29)) * 0xBF58476D1CE4E5B9L;
        return (int) (((mixed >>> 32) * bound) >>> 32);
    }
}
