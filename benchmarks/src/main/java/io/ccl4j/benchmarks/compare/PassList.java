package io.ccl4j.benchmarks.compare;

import io.ccl4j.benchmarks.compare.Outcome.Round;
import java.util.List;

/** Every pass behind the table's figures, as tab-separated values. Rounds that failed are neither listed nor counted. */
final class PassList {
    private PassList() {}

    static String of(List<Outcome> outcomes) {
        var text = new StringBuilder("row\tagainst\tround\tpass\ttheirs\tccl4j\n");
        for (Outcome outcome : outcomes) {
            Row row = outcome.row();
            for (int i = 0; i < outcome.rounds().size(); i++) {
                Round round = outcome.rounds().get(i);
                List<Double> theirs = row.theirs() == null ? List.of() : round.theirs();
                for (int pass = 0; pass < Math.max(theirs.size(), round.ours().size()); pass++) {
                    text.append("%s\t%s\t%s\t%s\t%s\t%s\n"
                            .formatted(
                                    row.name(),
                                    row.against(),
                                    i + 1,
                                    pass + 1,
                                    cell(theirs, pass),
                                    cell(round.ours(), pass)));
                }
            }
        }
        return text.toString();
    }

    private static String cell(List<Double> passes, int pass) {
        return pass < passes.size() ? passes.get(pass).toString() : "";
    }
}
