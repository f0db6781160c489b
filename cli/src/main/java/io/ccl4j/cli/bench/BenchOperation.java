package io.ccl4j.cli.bench;

import static java.util.stream.Collectors.joining;

import java.util.Arrays;
import java.util.Locale;

/** What can be timed, with the meanings that nccl-tests gives to its size and its bus bandwidth. */
public enum BenchOperation {
    /** Each rank sends to the next and receives from the one before, in one batch. */
    SEND_RECV,
    /** Ranks 2k and 2k + 1 send to each other in turn. The time is half a round trip. */
    PING_PONG,
    BROADCAST,
    ALL_REDUCE,
    REDUCE,
    ALL_GATHER,
    GATHER,
    SCATTER,
    REDUCE_SCATTER,
    ALL_TO_ALL,
    BARRIER;

    /** Takes any spelling, so {@code all-reduce}, {@code all_reduce} and {@code allReduce} are the same. */
    public static BenchOperation parse(String name) {
        for (BenchOperation each : values()) {
            if (letters(each.name()).equals(letters(name))) return each;
        }
        String known = Arrays.stream(values()).map(BenchOperation::toString).collect(joining(", "));
        throw new IllegalArgumentException("unknown operation '%s'; choose from %s".formatted(name, known));
    }

    private static String letters(String name) {
        return name.toLowerCase(Locale.ROOT).replaceAll("[-_/]", "");
    }

    boolean reduces() {
        return this == ALL_REDUCE || this == REDUCE || this == REDUCE_SCATTER;
    }

    boolean hasRoot() {
        return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
    }

    boolean inPlace() {
        return this == BROADCAST || this == ALL_REDUCE || this == REDUCE;
    }

    int inputParts(int ranks) {
        return this == SCATTER || this == REDUCE_SCATTER || this == ALL_TO_ALL ? ranks : 1;
    }

    int outputParts(int ranks) {
        return this == GATHER || this == ALL_GATHER || this == ALL_TO_ALL ? ranks : 1;
    }

    /**
     * The size of an operation is that of its input or its output, whichever is larger. That tensor has this many
     * parts.
     */
    public int parts(int ranks) {
        return Math.max(inputParts(ranks), outputParts(ranks));
    }

    /** Bus bandwidth over algorithm bandwidth: how often the size must cross a rank's link. */
    double busFactor(int ranks) {
        double others = (ranks - 1.0) / ranks;
        return switch (this) {
            case ALL_REDUCE -> 2 * others;
            case ALL_GATHER, GATHER, SCATTER, REDUCE_SCATTER, ALL_TO_ALL -> others;
            case SEND_RECV, PING_PONG, BROADCAST, REDUCE, BARRIER -> 1;
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
