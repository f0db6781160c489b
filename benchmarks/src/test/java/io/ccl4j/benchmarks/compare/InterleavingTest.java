package io.ccl4j.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.benchmarks.compare.Contender.Figure;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InterleavingTest {
    private static final Contenders CONTENDERS = new Contenders(Path.of("peers"), Path.of("gpu"), List.of(), false);

    @TempDir
    Path logs;

    private Outcome oneRound(String ourJob, String theirJob) throws InterruptedException {
        Contender pair = CONTENDERS.ccl4j(2, "auto");
        Figure ours = pair.figure(ourJob);
        var row = new Row("test/row", ours, "other", pair.figure(theirJob), Target.NONE);
        var rounds = new Rounds(new Run(10, null, logs), 1);
        rounds.measureInterleaved(List.of(row));
        return rounds.outcomeOf(row);
    }

    @Test
    void eachSideGivesItsFivePasses() throws InterruptedException {
        Outcome outcome = oneRound("after:20:all-reduce:8", "after:20:ping-pong:8");

        assertThat(outcome.rounds()).singleElement().satisfies(round -> {
            assertThat(round.ours()).hasSize(5).allMatch(micros -> micros > 0);
            assertThat(round.theirs()).hasSize(5).isNotEqualTo(round.ours());
        });
    }

    @Test
    void aSideThatFailsEndsTheOtherAndFailsTheRound() throws InterruptedException {
        Outcome outcome = oneRound("after:20:all-reduce:8", "after:20:all-reduce:many");

        assertThat(outcome.failures()).isEqualTo(1);
        assertThat(outcome.isMeasured()).isFalse();
    }

    @Test
    void onlyRowsWithPassesOfCcl4jOnBothSidesSuit() {
        List<Row> rows = Rows.of(CONTENDERS, 0);
        List<Row> againstBuild = rows.stream()
                .flatMap(row -> Rows.againstBuild(row, Path.of("other.jar")).stream())
                .toList();

        assertThat(rows)
                .filteredOn(Interleaving::suits)
                .extracting(Row::name)
                .contains("warm/hccl/send/10000-waiting", "bfloat16/all-reduce/1MiB")
                .doesNotContain("shm/ping-pong/8B", "cold/to-nz/float16/4096x11008", "idle/shm");
        assertThat(againstBuild)
                .filteredOn(Interleaving::suits)
                .extracting(Row::section)
                .contains("shm", "warm", "hccl")
                .doesNotContain("cold", "garbage", "memory", "idle");
    }
}
