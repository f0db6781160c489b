package io.ccl4j.benchmarks.compare;

import io.ccl4j.benchmarks.compare.Contender.Figure;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleBinaryOperator;

/**
 * What a row measured: a pair of figures from each round in which both sides ran. There may be none.
 *
 * @param failures the rounds in which a side failed
 */
record Outcome(Row row, List<Pair> pairs, int failures) {
    /** The figure of a program that failed. */
    static final double FAILED = Double.NaN;

    record Pair(double ours, double theirs) {}

    static Outcome of(Row row, List<Map<Figure, Double>> rounds) {
        Figure other = row.figures().getLast();
        List<Pair> tried = rounds.stream()
                .filter(round -> round.keySet().containsAll(row.figures()))
                .map(round -> new Pair(round.getOrDefault(row.ours(), FAILED), round.getOrDefault(other, FAILED)))
                .toList();
        List<Pair> pairs = tried.stream()
                .filter(pair -> !Double.isNaN(pair.ours) && !Double.isNaN(pair.theirs))
                .toList();
        return new Outcome(row, pairs, tried.size() - pairs.size());
    }

    /** Results are taken within a round, where both sides met the same machine, and only then the median. */
    double result() {
        Target target = row.target();
        return target.isRatio() ? medianRatio(target.result()) : median(target.result());
    }

    /** Between two ratios lies their geometric mean, which is the same whichever side is on top. */
    double medianRatio(DoubleBinaryOperator ofOursAndTheirs) {
        double[] sorted = sorted(ofOursAndTheirs);
        return Math.sqrt(sorted[(sorted.length - 1) / 2] * sorted[sorted.length / 2]);
    }

    double median(DoubleBinaryOperator ofOursAndTheirs) {
        double[] sorted = sorted(ofOursAndTheirs);
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    double[] sorted(DoubleBinaryOperator ofOursAndTheirs) {
        return pairs.stream()
                .mapToDouble(pair -> ofOursAndTheirs.applyAsDouble(pair.ours, pair.theirs))
                .sorted()
                .toArray();
    }

    boolean isMissed() {
        return !pairs.isEmpty() && !row.target().isMet().test(result());
    }
}
