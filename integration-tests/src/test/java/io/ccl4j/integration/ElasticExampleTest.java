package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.integration.Ccl4j.Ended;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("slow")
@Execution(CONCURRENT)
class ElasticExampleTest {
    private static final String STEPS = "60";
    private static final String KILLED_AT = "20";

    @TempDir
    private static Path folder;

    private static String weightsOfOneProcess;

    private static Ended run(Setup setup, int ranks, String... arguments) {
        List<String> line = new ArrayList<>(List.of("--max-restarts", "1"));
        line.add(Path.of("../examples/Elastic.java").toAbsolutePath().toString());
        line.addAll(List.of(arguments));
        return new Ccl4j(folder).on(setup).launch("run", ranks, line).await().succeeded();
    }

    @BeforeAll
    static void trainAlone() {
        weightsOfOneProcess = run(Setup.SHARED_MEMORY, 1, STEPS).linesOf(0).getLast();
        String[] weights = weightsOfOneProcess.replaceAll(".*\\[|]", "").split(", ", -1);
        assertThat(Stream.of(weights).map(weight -> Math.round(Double.parseDouble(weight) * 10)))
                .as("what the model has learnt, in tenths")
                .containsExactly(0L, 10L, 20L, 30L, 40L, 50L, 60L, 70L);
    }

    private static void recovers(Setup setup, int victim) {
        Ended job = run(setup, 4, STEPS, String.valueOf(victim), KILLED_AT);
        assertThat(job.output()).contains("rank " + victim + " exited with status 137; starting it again");
        for (int rank = 0; rank < 4; rank++) {
            List<String> lines = job.linesOf(rank);
            assertThat(lines).as(job.output()).endsWith(weightsOfOneProcess);
            List<String> places = lines.stream()
                    .filter(line -> line.startsWith("from step "))
                    .map(line -> line.replaceAll(".*: (rank \\d of \\d) on .*", "$1"))
                    .toList();
            int later = rank < victim ? rank : rank - 1;
            assertThat(places)
                    .as(job.output())
                    .isEqualTo(
                            rank == victim
                                    ? List.of("rank " + rank + " of 4", "rank 3 of 4")
                                    : List.of(
                                            "rank " + rank + " of 4",
                                            "rank " + later + " of 3",
                                            "rank " + later + " of 4"));
            if (setup.isEmulated()) {
                String device = ":" + rank;
                assertThat(lines).filteredOn(line -> line.startsWith("from")).allMatch(line -> line.endsWith(device));
            }
        }
    }

    @Test
    void cpusOutliveRankZeroAndLearnWhatOneProcessDoes() {
        recovers(Setup.SHARED_MEMORY, 0);
    }

    @Test
    void npusOutliveARankAndLearnWhatOneProcessDoes() {
        recovers(Setup.CANN_9, 2);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @EnumSource(names = {"TCP", "CANN_8_2", "CUDA"})
    void soDoTheOtherSetups(Setup setup) {
        recovers(setup, 1);
    }
}
