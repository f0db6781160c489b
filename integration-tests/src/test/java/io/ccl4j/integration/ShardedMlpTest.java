package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Execution(CONCURRENT)
class ShardedMlpTest {
    private static final String EXAMPLE =
            Path.of("../examples/ShardedMlp.java").toAbsolutePath().toString();

    @TempDir
    Path folder;

    @Test
    void matchesTheSingleProcessResultWithOneAllReduce() {
        check(List.of("--backend", "cpu", EXAMPLE), "[4, 25] at [0, 0]", "[4, 25] at [0, 25]");
    }

    @Tag("slow")
    @ParameterizedTest
    @ValueSource(strings = {"hccl", "nccl"})
    void doesSoWithUnevenShardsOnADevice(String backend) {
        check(
                List.of("--backend", backend, "--emulate", EXAMPLE),
                "[4, 17] at [0, 0]",
                "[4, 17] at [0, 17]",
                "[4, 16] at [0, 34]");
    }

    private void check(List<String> arguments, String... slices) {
        var ended = new Ccl4j(folder)
                .launch("run", slices.length, arguments)
                .await()
                .succeeded();
        for (int rank = 0; rank < slices.length; rank++) {
            assertThat(ended.linesOf(rank))
                    .containsSubsequence(
                            "hidden units " + slices[rank] + " of [4, 50], collectives {ALL_REDUCE=1}",
                            "matches the single-process result");
        }
    }
}
