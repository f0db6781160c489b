package io.ccl4j.benchmarks.compare;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.benchmarks.compare.Contender.Figure;
import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ResultsTest {
    private static final List<Row> ROWS = Rows.of(new Contenders(Path.of("peers"), Path.of("gpu"), List.of()), 0);

    /** The figures are ours and theirs, for each round. */
    private static Outcome outcome(String name, double[]... rounds) {
        Row row = ROWS.stream()
                .filter(each -> each.name().equals(name))
                .findFirst()
                .orElseThrow();
        List<Map<Figure, Double>> measured = List.of(rounds).stream()
                .map(pair -> Map.of(row.ours(), pair[0], row.theirs(), pair[1]))
                .toList();
        return Outcome.of(row, measured);
    }

    private static double[] round(double ours, double theirs) {
        return new double[] {ours, theirs};
    }

    @Test
    void theResultIsTheMedianOfTheRatiosAndNotTheRatioOfTheMedians() {
        Outcome outcome = outcome("shm/all-reduce/1MiB", round(10, 14), round(20, 80), round(100, 120));

        assertThat(Table.of(List.of(outcome)).replaceAll(" +", " "))
                .contains("| Open MPI | 80 µs | 20 µs | 1.4x as fast | 1.2 to 4 | ≥ 1.5x | **no** |");
    }

    @Test
    void aWinAndALossOfTheSameSizeAreATieInBothTheTableAndTheChart() {
        List<Outcome> outcomes = List.of(outcome("shm/ping-pong/8B", round(1, 4), round(4, 1)));

        assertThat(Table.of(outcomes)).contains("| 1x the time");
        assertThat(Chart.of(outcomes)).contains(">1.0x<");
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
    void aRowThatDidNotRunClaimsNothing() {
        assertThat(Table.of(List.of(outcome("gpu/enqueue/8B"))))
                .contains("not run")
                .doesNotContain("yes");
    }

    @Test
    void aFailedRoundIsShownAndLeftOutOfTheMedian() {
        assertThat(Table.of(List.of(outcome("shm/all-reduce/1MiB", round(10, 20), round(Outcome.FAILED, 90)))))
                .contains("2x as fast (**failed rounds: 1**)");
        assertThat(Table.of(List.of(outcome("shm/all-reduce/1MiB", round(10, Outcome.FAILED)))))
                .contains("**failed**")
                .doesNotContain("yes");
    }

    @Test
    void publishingAgainReplacesTheTableAndNothingElse(@TempDir Path folder) throws Exception {
        var page = new Page(folder.resolve("page.md"), folder.resolve("chart.svg"));
        Files.writeString(page.text(), "before\n<!-- compare -->\n<!-- /compare -->\nafter\n");

        page.publish(List.of(outcome("shm/ping-pong/8B", round(4, 1))), 1);
        page.publish(List.of(outcome("shm/all-reduce/8B", round(1, 2), round(1, 2))), 2);

        assertThat(Files.readString(page.text()))
                .startsWith("before\n<!-- compare -->\n\nRounds: 2.")
                .contains("shm/all-reduce/8B")
                .doesNotContain("ping-pong")
                .endsWith("|\n\n<!-- /compare -->\nafter\n");
        assertThat(Files.readString(page.chart())).contains("all-reduce, 8 B");
    }

    @Test
    void theChartShowsLossesToo() throws Exception {
        String svg = Chart.of(
                List.of(outcome("shm/ping-pong/8B", round(4, 1)), outcome("ranks8/all-reduce/64KiB", round(1, 30))));

        var document = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(new ByteArrayInputStream(svg.getBytes(UTF_8)));
        assertThat(document.getDocumentElement().getTextContent())
                .containsSubsequence("Open MPI", "send/recv, 8 B", "0.25x", "8 ranks", "all-reduce, 64 KiB", "30x");
    }
}
