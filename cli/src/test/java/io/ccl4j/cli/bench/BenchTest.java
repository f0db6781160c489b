package io.ccl4j.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.ccl4j.LocalRanks;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class BenchTest {
    private static BenchOptions options(String line) {
        return CommandLine.populateCommand(new BenchOptions(), line.split(" "));
    }

    @ParameterizedTest
    @CsvSource({"1, -d float32", "2, -d int8 -o product", "3, -d bfloat16 -o avg -r 2", "3, -d uint32 -o min"})
    void theCheckFailsUntilTheOperationHasRun(int ranks, String line) {
        BenchPlan plan = options(line).plan(ranks);
        LocalRanks.run(ranks, builder -> builder.backend("cpu"), world -> {
            var watch = new Stopwatch(world);
            for (BenchOperation operation : plan.operations()) {
                try (Workload workload = new Workload(world, plan, operation, 100)) {
                    workload.load();
                    boolean idle = operation == BenchOperation.BARRIER || (ranks == 1 && operation.inPlace());
                    assertThat(watch.gather(workload.wrong()).stream().allMatch(wrong -> wrong == 0))
                            .as("%s looks done", operation)
                            .isEqualTo(idle);
                    workload.run();
                    assertThat(workload.wrong()).as("%s", operation).isZero();
                }
            }
        });
    }

    @Test
    void sizesAndBandwidthsAreThoseOfNcclTests() {
        BenchPlan plan = options("-b 4K -e 4K --millis 0 all-reduce all-gather reduce-scatter all-to-all broadcast")
                .plan(4);
        Map<String, Double> factors = Map.of(
                "all-reduce", 1.5, "all-gather", 0.75, "reduce-scatter", 0.75, "all-to-all", 0.75, "broadcast", 1.0);
        LocalRanks.run(4, builder -> builder.backend("cpu"), world -> {
            String json = BenchRank.measure(world, plan, _ -> {}).json();
            var results = JsonParser.parseString(json).getAsJsonObject().getAsJsonArray("results");
            assertThat(results).hasSize(factors.size());
            for (JsonElement each : results) {
                JsonObject row = each.getAsJsonObject();
                double factor = factors.get(row.get("operation").getAsString());
                double perSecond = 4096 / (row.get("time_us").getAsDouble() * 1e-6);
                assertThat(row.get("bytes").getAsLong()).isEqualTo(4096);
                assertThat(row.get("count").getAsLong()).isEqualTo(factor == 0.75 ? 256 : 1024);
                assertThat(row.get("algbw_gb_s").getAsDouble() * 1e9).isCloseTo(perSecond, withinPercentage(0.01));
                assertThat(row.get("busbw_gb_s").getAsDouble() * 1e9)
                        .isCloseTo(perSecond * factor, withinPercentage(0.01));
            }
        });
    }

    @Test
    void sizesGrowByTheFactorAndNeverRoundToNothing() {
        assertThat(options("-b 1k -e 1MiB -f 32").plan(2).sizes()).containsExactly(1024L, 32768L, 1048576L);
        assertThat(options("-b 1G").plan(2).sizes()).containsExactly(1L << 30);
        assertThat(options("-e 4").plan(2).sizes()).containsExactly(4L);
        assertThat(options("-b 1 -e 64").plan(4).counts(BenchOperation.ALL_GATHER))
                .isEqualTo(List.of(1L, 4L));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            all-sum | unknown operation 'all-sum'
            ping-pong | at least 2 ranks
            -b 0 | --min-bytes must be a size
            -e 99999999999999G | --max-bytes must be a size
            -b 2K -e 1K | is above
            -f 1 | --factor
            -d bool | --dtype must be one of
            -o bxor | --op must be one of
            -r 1 | --root must be from 0 to 0
            --millis -1 | --millis
            --json no/such/folder.json | cannot write
            """)
    void badOptionsAreRefused(String line, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> options(line).check(1))
                .withMessageContaining(message);
    }
}
