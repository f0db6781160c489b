package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The backends pass the conformance suite across real processes. */
class ConformanceTest {
    private static final String HUGE = "^huge:";

    @TempDir
    Path folder;

    /** Four ranks are enough for every case, and some cases take each smaller group in turn. */
    @ParameterizedTest
    @EnumSource
    void passesAtQuickDepth(Setup setup) {
        passes(setup, 4);
    }

    @Tag("slow")
    @ParameterizedTest(name = "{0}, {1} ranks")
    @MethodSource("matrix")
    void passesAtFullDepth(Setup setup, int ranks) {
        passes(setup, ranks, "--full", "--exclude", HUGE);
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "CANN_9"})
    void countsPastTheRangeOfInt(Setup setup) {
        passes(setup, 2, "--full", "--filter", HUGE);
    }

    static Stream<Arguments> matrix() {
        return Stream.of(Setup.values())
                .flatMap(setup -> Stream.of(1, 2, 3, 4, 8).map(ranks -> Arguments.of(setup, ranks)));
    }

    private void passes(Setup setup, int ranks, String... options) {
        Ccl4j ccl4j = new Ccl4j(folder).on(setup);
        // The cpu backend's vector kernels are very slow without the optimising compiler.
        if (setup == Setup.SHARED_MEMORY || setup == Setup.TCP) ccl4j.jvm("-XX:+UseSerialGC");
        String output = ccl4j.within(Duration.ofMinutes(15))
                .launch("conformance", ranks, List.of(options))
                .await()
                .succeeded()
                .output();
        assertThat(output)
                .containsPattern("\n[1-9]\\d* passed, 0 failed, " + (ranks >= 4 ? "0" : "\\d+") + " not appl");
    }
}
