package io.ccl4j.benchmarks.compare;

import static java.util.stream.Collectors.toMap;

import io.ccl4j.benchmarks.compare.Contender.Figure;
import io.ccl4j.benchmarks.compare.Contender.Kind;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Measures rows round by round, and keeps their passes. Every other round goes backwards, so no side is always first. */
final class Rounds {
    private final Run run;
    private final int planned;

    /** Each entry has figures that may be compared with each other. */
    private final List<Map<Figure, List<Double>>> measured = new ArrayList<>();

    private int finished;

    Rounds(Run run, int planned) {
        this.run = run;
        this.planned = planned;
    }

    int finished() {
        return finished;
    }

    Outcome outcomeOf(Row row) {
        return Outcome.of(row, measured);
    }

    /** Measures each figure once, in the order of the rows, so that the sides of a row meet the machine in a like state. */
    void measureInOrder(List<Row> rows) throws InterruptedException {
        List<Figure> due =
                rows.stream().flatMap(row -> row.figures().stream()).distinct().toList();
        Map<Figure, List<Double>> passes = new HashMap<>();
        for (Figure figure : inThisRoundsOrder(due)) {
            if (passes.containsKey(figure)) continue;
            Contender contender = figure.contender();
            List<String> jobs = due.stream()
                    .filter(each -> contender.kind() == Kind.ALL_JOBS
                            ? each.contender().equals(contender)
                            : each.equals(figure))
                    .map(Figure::job)
                    .toList();
            announce(contender.name() + ": " + String.join(" ", jobs));
            try {
                run.passes(contender, jobs).forEach((job, figures) -> passes.put(contender.figure(job), figures));
            } catch (IOException e) {
                System.err.println(e.getMessage());
                jobs.forEach(job -> passes.put(contender.figure(job), Outcome.FAILED));
            }
        }
        measured.add(passes);
        finished++;
    }

    /** Measures each row by itself, so a figure that two rows share is measured for each. */
    void measureInterleaved(List<Row> rows) throws InterruptedException {
        for (Row row : rows) {
            announce(row.name() + " and " + row.against() + ", interleaved");
            try {
                measured.add(Interleaving.passes(run, inThisRoundsOrder(row.figures())));
            } catch (IOException e) {
                System.err.println(e.getMessage());
                measured.add(row.figures().stream().collect(toMap(side -> side, _ -> Outcome.FAILED)));
            }
        }
        finished++;
    }

    private List<Figure> inThisRoundsOrder(List<Figure> figures) {
        return finished % 2 == 0 ? figures : figures.reversed();
    }

    private void announce(String work) {
        System.err.printf("round %d of %d: %s%n", finished + 1, planned, work);
    }
}
