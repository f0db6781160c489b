package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.integration.Ccl4j.Ended;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

@Tag("slow")
@Execution(CONCURRENT)
class PipelineExampleTest {
    private static final int STAGES = 3;
    private static final int STEPS = 30;
    private static final int STEPS_PER_EPOCH = 5;
    private static final Pattern STEP =
            Pattern.compile("step \\d+: (\\d+) bytes in use, (\\d+) cached(?:, loss (.*))?");

    @TempDir
    private Path folder;

    private Ended run(Setup setup, int stages) {
        String source = Path.of("../examples/Pipeline.java").toAbsolutePath().toString();
        return new Ccl4j(folder)
                .on(setup)
                .launch("run", stages, List.of(source, String.valueOf(STEPS)))
                .await()
                .succeeded();
    }

    private static List<Double> column(Ended run, int rank, int group) {
        List<Double> values = run.linesOf(rank).stream()
                .map(STEP::matcher)
                .filter(Matcher::matches)
                .map(step -> Double.valueOf(step.group(group)))
                .toList();
        assertThat(values).as(run.output()).hasSize(STEPS);
        return values;
    }

    @Test
    void stagesOnNpusLearnWhatOneProcessDoesInFlatMemory() {
        List<Double> losses = column(run(Setup.SHARED_MEMORY, 1), 0, 3);
        assertThat(losses.getLast()).isLessThan(losses.getFirst() / 1000);

        Ended stages = run(Setup.CANN_9, STAGES);
        assertThat(column(stages, STAGES - 1, 3)).isEqualTo(losses);
        for (int rank = 0; rank < STAGES; rank++) {
            assertThat(column(stages, rank, 1)).containsOnly(0.0);
            // By then the cache has a block for every tensor of an epoch.
            List<Double> cached = column(stages, rank, 2).subList(STEPS_PER_EPOCH, STEPS);
            assertThat(cached).containsOnly(cached.getFirst()).doesNotContain(0.0);
        }
    }
}
