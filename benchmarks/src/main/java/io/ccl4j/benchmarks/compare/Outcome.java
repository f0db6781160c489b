package io.ccl4j.benchmarks.compare;

import io.ccl4j.benchmarks.compare.Contender.Figure;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * What a row measured: the passes of each round in which both sides ran. There may be none.
 *
 * @param failures the rounds in which a side failed
 */
record Outcome(Row row, List<Round> rounds, int failures) {
    /** The passes of a program that failed. */
    static final List<Double> FAILED = List.of();

    record Round(List<Double> ours, List<Double> theirs) {}

    static Outcome of(Row row, List<Map<Figure, List<Double>>> measured) {
        Figure other = row.figures().getLast();
        List<Round> tried = measured.stream()
                .filter(round -> round.keySet().containsAll(row.figures()))
                .map(round -> new Round(round.getOrDefault(row.ours(), FAILED), round.getOrDefault(other, FAILED)))
                .toList();
        List<Round> rounds = tried.stream()
                .filter(round -> !round.ours.isEmpty() && !round.theirs.isEmpty())
                .toList();
        return new Outcome(row, rounds, tried.size() - rounds.size());
    }

    boolean isMeasured() {
        return !rounds.isEmpty();
    }

    /** The median of all passes of all rounds. */
    double ours() {
        return medianOfAll(Round::ours);
    }

    double theirs() {
        return medianOfAll(Round::theirs);
    }

    double result() {
        return row.target().result().applyAsDouble(ours(), theirs());
    }

    /** How many times as fast ccl4j is. */
    double speed() {
        return theirs() / ours();
    }

    /** The result of each round by itself, in ascending order. */
    double[] resultsOfRounds() {
        return rounds.stream()
                .mapToDouble(round -> row.target().result().applyAsDouble(median(round.ours), median(round.theirs)))
                .sorted()
                .toArray();
    }

    boolean hasTarget() {
        return !row.target().text().isEmpty();
    }

    boolean isMissed() {
        return isMeasured() && !row.target().isMet().test(result());
    }

    private double medianOfAll(Function<Round, List<Double>> side) {
        return median(rounds.stream().map(side).flatMap(List::stream).toList());
    }

    private static double median(List<Double> passes) {
        List<Double> sorted = passes.stream().sorted().toList();
        return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
    }
}
