package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.emulator.CallLog;
import io.ccl4j.integration.Ccl4j.Ended;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The example checks every value itself, and fails if one is wrong. */
@Tag("slow")
@Execution(CONCURRENT)
class KvCacheExampleTest {
    private static final int ROUNDS = 4;
    private static final long POOL_BYTES = 1 << 20;
    private static final long MOST_CACHED = 8 * POOL_BYTES;
    private static final Pattern ROUND =
            Pattern.compile("round \\d+: (\\d+) delivered, (\\d+) cancelled; (\\d+) bytes in use, (\\d+) cached");

    @TempDir
    private Path folder;

    private record Round(long delivered, long cancelled, long inUse, long cached) {}

    private static List<Round> rounds(Ended run, int rank) {
        List<Round> rounds = run.linesOf(rank).stream()
                .map(ROUND::matcher)
                .filter(Matcher::matches)
                .map(line -> new Round(
                        Long.parseLong(line.group(1)),
                        Long.parseLong(line.group(2)),
                        Long.parseLong(line.group(3)),
                        Long.parseLong(line.group(4))))
                .toList();
        assertThat(rounds).as(run.output()).hasSize(ROUNDS);
        return rounds;
    }

    @Test
    void prefillOnGpusFeedsDecodeOnAnNpu() {
        var _ = runAndCheck(new Ccl4j(folder), "--emulate", "--backend", "hccl,nccl,nccl");
    }

    private List<List<Round>> runAndCheck(Ccl4j ccl4j, String... options) {
        List<String> arguments = new ArrayList<>(List.of(options));
        arguments.addAll(
                List.of(Path.of("../examples/KvCache.java").toAbsolutePath().toString(), String.valueOf(ROUNDS)));
        Ended run = ccl4j.set("CCL4J_EMULATOR_LOG", folder.resolve("calls"))
                .launch("run", 3, arguments)
                .await()
                .succeeded();

        List<List<Round>> ranks = List.of(rounds(run, 0), rounds(run, 1), rounds(run, 2));
        for (int round = 0; round < ROUNDS; round++) {
            Round decode = ranks.get(0).get(round);
            assertThat(decode.delivered + decode.cancelled).isEqualTo(64);
            // Seven clients hang up before their blocks are sent, and seven more race with the transfer.
            assertThat(decode.cancelled).isBetween(7L, 14L);
            assertThat(ranks.get(1).get(round).delivered + ranks.get(2).get(round).delivered)
                    .isEqualTo(decode.delivered);
        }
        for (List<Round> rank : ranks) {
            assertThat(rank).as(run.output()).extracting(Round::inUse).containsOnly(POOL_BYTES);
            // The cache depends on how many requests happened to overlap. This is the scratch of them all at once.
            assertThat(rank).allSatisfy(round -> assertThat(round.cached).isLessThan(MOST_CACHED));
        }
        return ranks;
    }

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "CANN_9", "CUDA"})
    void everyRequestIsDeliveredOrCancelledInFlatMemory(Setup setup) {
        List<List<Round>> ranks = runAndCheck(new Ccl4j(folder).on(setup));
        if (!setup.isEmulated()) return;
        long reported = ranks.stream()
                .mapToLong(rank -> rank.getLast().inUse + rank.getLast().cached)
                .sum();
        long everAllocated = CallLog.read(folder.resolve("calls"))
                .calls(Vendor.of(setup).allocate())
                .stream()
                .mapToLong(call -> Long.parseLong(call.arguments().get("bytes")))
                .sum();
        // The decode rank empties its cache once, to make the communicator for whichever prefill rank comes second.
        assertThat(everAllocated).isBetween(reported, reported + MOST_CACHED);
    }
}
