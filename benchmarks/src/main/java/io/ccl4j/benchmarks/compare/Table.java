package io.ccl4j.benchmarks.compare;

import static io.ccl4j.benchmarks.compare.Target.number;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Outcomes as Markdown, with columns that also line up in a terminal. */
final class Table {
    private static final List<String> HEADINGS =
            List.of("Row", "Against", "Theirs", "ccl4j", "Result", "Range", "Target", "Met");

    private Table() {}

    static String of(List<Outcome> outcomes) {
        List<List<String>> lines = new ArrayList<>(List.of(HEADINGS));
        outcomes.forEach(outcome -> lines.add(cells(outcome)));
        int[] widths = IntStream.range(0, HEADINGS.size())
                .map(i -> lines.stream()
                        .mapToInt(line -> line.get(i).length())
                        .max()
                        .orElseThrow())
                .toArray();
        lines.add(1, IntStream.of(widths).mapToObj("-"::repeat).toList());
        return lines.stream()
                .map(line -> IntStream.range(0, widths.length)
                        .mapToObj(i ->
                                line.get(i) + " ".repeat(widths[i] - line.get(i).length()))
                        .collect(joining(" | ", "| ", " |\n")))
                .collect(joining());
    }

    private static List<String> cells(Outcome outcome) {
        Row row = outcome.row();
        Target target = row.target();
        if (!outcome.isMeasured()) {
            String why = outcome.failures() > 0 ? "**failed**" : "not run";
            return List.of(row.name(), row.against(), "", "", why, "", target.text(), "");
        }
        String failures = outcome.failures() > 0 ? " (**failed rounds: " + outcome.failures() + "**)" : "";
        double[] results = outcome.resultsOfRounds();
        return List.of(
                row.name(),
                row.against(),
                row.theirs() == null ? "" : target.format(outcome.theirs()),
                target.format(outcome.ours()),
                number(outcome.result()) + target.suffix() + failures,
                results.length == 1 ? "" : number(results[0]) + " to " + number(results[results.length - 1]),
                target.text(),
                !outcome.hasTarget() ? "" : outcome.isMissed() ? "**no**" : "yes");
    }
}
