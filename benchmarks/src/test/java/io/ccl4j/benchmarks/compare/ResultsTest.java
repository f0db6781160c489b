package io.ccl4j.benchmarks.compare;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.benchmarks.compare.Contender.Figure;
import io.ccl4j.benchmarks.compare.Outcome.Round;
import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ResultsTest {
    private static final List<Row> ROWS = rows(false);

    private static List<Row> rows(boolean pinned) {
        return Rows.of(new Contenders(Path.of("peers"), Path.of("gpu"), List.of(), pinned), 0);
    }

    private static Row row(List<Row> rows, String name) {
        return rows.stream()
                .filter(each -> each.name().equals(name))
                .findFirst()
                .orElseThrow();
    }

    private static Outcome outcome(String name, Round... rounds) {
        return outcome(row(ROWS, name), rounds);
    }

    private static Outcome outcome(Row row, Round... rounds) {
        List<Map<Figure, List<Double>>> measured = Stream.of(rounds)
                .map(round -> Map.of(row.ours(), round.ours(), row.theirs(), round.theirs()))
                .toList();
        return Outcome.of(row, measured);
    }

    private static Round round(double ours, double theirs) {
        return new Round(List.of(ours), List.of(theirs));
    }

    @Test
    void aFigureIsTheMedianOfAllPassesOfAllRounds() {
        Outcome outcome = outcome(
                "shm/all-reduce/1MiB",
                new Round(List.of(1.0, 10.0, 700.0), List.of(40.0, 40.0, 40.0)),
                new Round(List.of(500.0, 600.0, 900.0), List.of(1160.0, 1200.0, 9000.0)));

        assertThat(Table.of(List.of(outcome)).replaceAll(" +", " "))
                .contains("| Open MPI | 600 µs | 550 µs | 1.09x as fast | 2 to 4 | ≥ 2.5x | **no** |");
    }

    @Test
    void everyPassIsKept() {
        Outcome outcome =
                outcome("shm/all-reduce/1MiB", new Round(List.of(1.0, 2.5), List.of(40.0, 41.0)), round(3, 42));
        var alone = new Outcome(row(ROWS, "idle/shm"), List.of(round(0.5, 0.5)), 0);

        assertThat(PassList.of(List.of(outcome, alone)).replace('\t', '|')).isEqualTo("""
                row|against|round|pass|theirs|ccl4j
                shm/all-reduce/1MiB|Open MPI|1|1|40.0|1.0
                shm/all-reduce/1MiB|Open MPI|1|2|41.0|2.5
                shm/all-reduce/1MiB|Open MPI|2|1|42.0|3.0
                idle/shm||1|1||0.5
                """);
    }

    @Test
    void anotherBuildDoesTheSameJobAndMustBeNoFaster() {
        Row row = Rows.againstBuild(row(ROWS, "warm/hccl/send/async"), Path.of("other.jar"))
                .orElseThrow();

        assertThat(row.theirs().job()).isEqualTo(row.ours().job());
        assertThat(row.theirs().contender().command()).containsSequence("-cp", "benchmarks/target/classes:other.jar");
        assertThat(outcome(row, round(2, 2)).isMissed()).isFalse();
        assertThat(outcome(row, round(2.1, 2)).isMissed()).isTrue();
        assertThat(Rows.againstBuild(row(ROWS, "cold/launch"), Path.of("other.jar")))
                .isEmpty();
    }

    @Test
    void eachKindOfTargetIsMetOnItsOwnSide() {
        assertThat(outcome("shm/ping-pong/8B", round(2.3, 2)).isMissed()).isFalse();
        assertThat(outcome("shm/ping-pong/8B", round(2.5, 2)).isMissed()).isTrue();
        assertThat(outcome("tcp/ping-pong/8B", round(2, 2)).isMissed()).isTrue();
        assertThat(outcome("nccl/checks-on", round(0.7, 0.1)).isMissed()).isFalse();
        assertThat(outcome("nccl/checks-off", round(0.7, 0.1)).isMissed()).isTrue();
    }

    @Test
    void inAPinnedPlacementSendAndRecvNeedOnlyNotBeSlower() {
        String name = "shm/ping-pong/1MiB";
        assertThat(outcome(name, round(10, 11)).isMissed()).isTrue();
        assertThat(outcome(row(rows(true), name), round(10, 11)).isMissed()).isFalse();
        assertThat(outcome(row(rows(true), name), round(10, 9)).isMissed()).isTrue();
    }

    @Test
    void theTableHasEverySectionAndItsMainRowsRunInEveryRound() {
        List<Row> table = ROWS.stream().filter(row -> !Rows.isOptional(row)).toList();

        assertThat(table)
                .extracting(Row::section)
                .containsAll(ROWS.stream().map(Row::section).toList());
        assertThat(ROWS)
                .filteredOn(row -> row.name().matches("(shm|bfloat16|heap|cold)/.*|.*/10000-waiting.*")
                        || row.is("tcp/.*MiB", Rows.GLOO))
                .isNotEmpty()
                .allMatch(row -> table.contains(row) && !Rows.isMeasuredOnce(row));
    }

    @Test
    void aRowThatDidNotRunClaimsNothing() {
        assertThat(Table.of(List.of(outcome("gpu/enqueue/8B"))))
                .contains("not run")
                .doesNotContain("yes");
    }

    @Test
    void aFailedRoundIsShownAndLeftOutOfTheMedian() {
        var failed = new Round(Outcome.FAILED, List.of(90.0));
        assertThat(Table.of(List.of(outcome("shm/all-reduce/1MiB", round(10, 20), failed))))
                .contains("2x as fast (**failed rounds: 1**)");
        assertThat(Table.of(List.of(outcome("shm/all-reduce/1MiB", failed))))
                .contains("**failed**")
                .doesNotContain("yes");
    }

    @Test
    void theHeadlineGivesTheWholeRangeOfItsRowsAndNothingIfOneFailed() {
        List<Outcome> outcomes = List.of(
                outcome("shm/ping-pong/64KiB", round(4, 1)),
                outcome("shm/ping-pong/1MiB", round(1, 3)),
                outcome("shm/all-reduce/64KiB", round(1, 5)),
                outcome("shm/all-reduce/1MiB", new Round(Outcome.FAILED, List.of(1.0))),
                outcome("gpu/enqueue/8B"));

        assertThat(new Headline(outcomes).text("Here."))
                .contains("| send/recv, 64 KiB and 1 MiB | 0.25x to 3x | (not measured) | Open MPI |")
                .contains("| all-reduce, 64 KiB and 1 MiB | (not measured) |")
                .contains("Of the 4 targets that were measured, 2 are met.");
    }

    @Test
    void everyLineOfTheHeadlineHasRows() {
        List<Outcome> outcomes = ROWS.stream()
                .map(row -> new Outcome(row, List.of(round(1, 2)), 0))
                .toList();

        assertThat(new Headline(outcomes).text("Here.")).doesNotContain("(not measured)");
    }

    @Test
    void publishingAgainReplacesTheFiguresAndNothingElse(@TempDir Path folder) throws Exception {
        var page = new Page(folder.resolve("page.md"));
        Files.writeString(page.file(), "before\n<!-- compare -->\n<!-- /compare -->\nafter\n");

        page.publish("old\n");
        page.publish("new $1\n");

        assertThat(page.file()).hasContent("before\n<!-- compare -->\n\nnew $1\n\n<!-- /compare -->\nafter\n");
    }

    @Test
    void theChartShowsLossesAndTheLimitToo() throws Exception {
        Row bare = ROWS.stream()
                .filter(row -> row.is("shm/ping-pong/1MiB", Rows.BARE_C))
                .findFirst()
                .orElseThrow();
        String svg = Chart.of(List.of(
                outcome("shm/ping-pong/1MiB", round(2, 6)),
                outcome(bare, round(2, 1)),
                outcome("cold/launch", round(4, 1)),
                outcome("tcp/all-reduce/1MiB", round(1, 30))));

        var document = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(new ByteArrayInputStream(svg.getBytes(UTF_8)));
        assertThat(document.getDocumentElement().getTextContent())
                .containsSubsequence("send/recv, 1 MiB", "3.0x", "launch", "0.25x", "Gloo", "all-reduce, 1 MiB", "30x");
        assertThat(document.getElementsByTagName("circle").getLength()).isEqualTo(1);
    }
}
