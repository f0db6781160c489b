package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * The backends pass the conformance suite across real processes. With {@code -Dccl4j.conformance.full}, the exhaustive
 * tests take every group size at full depth.
 */
@Execution(CONCURRENT)
class ConformanceTest {
    private static final Pattern ROW =
            Pattern.compile("\n(?<result>pass|n/a) +(?<ranks>\\d+) +\\S+ +(?<topic>[^:]+):.*");
    private static final boolean EVERYTHING = Boolean.getBoolean("ccl4j.conformance.full");
    private static final String HUGE = "^huge:";
    private static final String SAMPLE = "random combinations|every type$|^(batch|mismatch|sendTensors|share):";

    /** These run on the first two to four ranks, whatever the size of the world. */
    private static final String OF_FIXED_SIZE =
            "^(send list|ring|work|refusal|failure|mismatch|share):|^send: (?!every rank)";

    private static final String SLOW_SAMPLE = "^group: memory is reserved";
    private static final List<String> SHARDS = List.of(
            "send:|send list|ring",
            "batch|matching",
            "recvAny|probe|cancel|withTimeout|work|sendTensors",
            "failure|mismatch|refusal|group|order",
            "broadcast|all|reduce|gather|scatter");

    @TempDir
    Path folder;

    /** Four ranks are enough for every case, and some cases take each smaller group in turn. */
    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "CANN_9", "CUDA"})
    void passesWithFourRanks(Setup setup) {
        passes(setup, 4);
    }

    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "CANN_9"})
    void passesASample(Setup setup) {
        passes(setup, 3, "--filter", SAMPLE);
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"TCP", "CANN_8_2"})
    void passesASampleOverTcpAndOnTheOlderCann(Setup setup) {
        passesASample(setup);
    }

    @Tag("exhaustive")
    @ParameterizedTest(name = "{0}, {1} ranks")
    @MethodSource("matrix")
    void passesWithEachNumberOfRanks(Setup setup, int ranks) {
        if (EVERYTHING || ranks == fullDepthRanks(setup)) passes(setup, ranks, "--full", "--exclude", HUGE);
        else passes(setup, ranks, "--exclude", ranks == 4 ? "" : OF_FIXED_SIZE);
    }

    /** Three ranks make two hosts that differ, which have fewer calls. Five are more than a 310P's all-to-all takes. */
    @Tag("exhaustive")
    @ParameterizedTest(name = "{0}, {1} ranks, {2} on a host")
    @CsvSource({"cann-9, 4, 2", "cann-9, 3, 2", "cann-9-310p, 5, 8"})
    void passesOnSeveralHostsAndOnA310P(String profile, int ranks, int perHost) {
        Ccl4j ccl4j = new Ccl4j(folder)
                .on(Setup.CANN_9)
                .set("CCL4J_EMULATOR_PROFILE", profile)
                .set("CCL4J_EMULATOR_DEVICES_PER_HOST", perHost);
        passes(ccl4j, !profile.endsWith("310p"), ranks, "--exclude", ranks == 3 ? OF_FIXED_SIZE : "");
    }

    @Tag("slow")
    @Test
    void passesASampleInAMixedGroup() {
        passesMixed("hccl,cpu,nccl,hccl", 4, "--filter", "random combinations|^(batch|cancel|recvAny|sendTensors):");
    }

    @Tag("exhaustive")
    @ParameterizedTest(name = "{0}, {1} ranks")
    @CsvSource({"'hccl,nccl', 4", "'hccl,cpu', 4", "'hccl,nccl,cpu', 6"})
    void passesInAMixedGroup(String backends, int ranks) {
        passesMixed(backends, ranks, "--filter", "");
    }

    private void passesMixed(String backends, int ranks, String option, String value) {
        passes(new Ccl4j(folder), false, ranks, "--emulate", "--backend", backends, option, value);
    }

    @Tag("exhaustive")
    @ResourceLock("several GiB")
    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "CANN_9", "CUDA"})
    void countsPastTheRangeOfInt(Setup setup) {
        passes(setup, 2, "--full", "--filter", HUGE);
    }

    /** Real vendors take seconds to make a communicator, to set up the links of a first call, and to destroy one. */
    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"CANN_9", "CUDA"})
    void passesASampleWithASlowVendor(Setup setup) {
        passes(withSlowVendor().on(setup), true, 3, "--filter", SLOW_SAMPLE);
    }

    /** It is almost all waiting, so the shards run side by side. They have the limit that a real vendor gets. */
    @Tag("exhaustive")
    @ParameterizedTest
    @EnumSource(names = {"CANN_9", "CUDA"})
    void passesWithASlowVendor(Setup setup) {
        List<String> shards =
                new ArrayList<>(SHARDS.stream().map(first -> "^(" + first + ")").toList());
        shards.add("^(?!" + String.join("|", SHARDS) + ")");
        Assertions.assertAll(shards.stream()
                .map(shard -> CompletableFuture.runAsync(
                        () -> passes(withSlowVendor().on(setup), true, 4, "--filter", shard, "--timeout", "300"),
                        Thread.ofPlatform()::start))
                .toList()
                .stream()
                .map(shard -> shard::join));
    }

    private Ccl4j withSlowVendor() {
        String faults = "?cclCommInit*:stall:ms=2000,?cclCommDestroy:stall:ms=2000,?ccl[ABRS]*:stall-link:ms=2000";
        return new Ccl4j(folder).set("CCL4J_EMULATOR_FAULTS", faults);
    }

    /** The longest first, and without those that {@link #passesWithFourRanks} has. */
    static Stream<Arguments> matrix() {
        return Stream.of(8, 4, 3, 2, 1)
                .flatMap(ranks -> Stream.of(Setup.values())
                        .filter(setup -> ranks < 8 || setup != Setup.CUDA)
                        .filter(setup -> ranks != 4 || isVariant(setup))
                        .filter(setup -> EVERYTHING || !isVariant(setup) || ranks == 4 || ranks <= 2)
                        .map(setup -> Arguments.of(setup, ranks)));
    }

    /** These run the same algorithms as shared memory and the newer CANN do, so they need fewer group sizes. */
    private static boolean isVariant(Setup setup) {
        return setup == Setup.TCP || setup == Setup.CANN_8_2;
    }

    private static int fullDepthRanks(Setup setup) {
        return setup == Setup.SHARED_MEMORY ? 3 : setup == Setup.TCP ? 1 : 2;
    }

    private void passes(Setup setup, int ranks, String... options) {
        passes(new Ccl4j(folder).on(setup), setup != Setup.CANN_8_2, ranks, options);
    }

    private void passes(Ccl4j ccl4j, boolean shares, int ranks, String... options) {
        ccl4j.set("CCL4J_EMULATOR_DELAY_US", 100);
        // The full suite is long enough to gain from the optimising compiler.
        if (List.of(options).contains("--full")) ccl4j.jvm("-XX:+UseSerialGC");
        String output = ccl4j.within(Duration.ofMinutes(20))
                .launch("conformance", ranks, List.of(options))
                .await()
                .succeeded()
                .output();

        assertThat(output).containsPattern("\n[1-9]\\d* passed, 0 failed");
        ROW.matcher(output).results().forEach(row -> {
            boolean lacksIpc = !shares && row.group("topic").equals("share");
            boolean applies = Integer.parseInt(row.group("ranks")) <= ranks && !lacksIpc;
            assertThat(row.group("result")).as("%s in%n%s", row.group(), output).isEqualTo(applies ? "pass" : "n/a");
        });
    }
}
