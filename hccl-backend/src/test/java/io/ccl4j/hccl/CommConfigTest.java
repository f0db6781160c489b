package io.ccl4j.hccl;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommConfigTest {
    /** The emulator has no release with a capability below 5, so those are held against the bytes. */
    @ParameterizedTest
    @CsvSource({"0, 32, 1, 0", "2, 32, 1, 0", "3, 300, 5, 0", "5, 300, 5, -1", "12, 300, 5, -1"})
    void eachReleaseGetsAConfigThatItCanRead(int capability, long size, int version, int deterministic) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment config = CommConfig.create(arena, capability, 7);
            assertThat(config.get(JAVA_LONG, 0)).isEqualTo(size);
            assertThat(config.asSlice(8, 24).toArray(JAVA_INT))
                    .containsExactly(0xF0F0F0F0, version, 0, 0, 7, deterministic);
            assertThat(config.asSlice(288, 12).toArray(JAVA_INT)).containsExactly(0, -1, -1);
            assertThat(config.asSlice(300).toArray(JAVA_INT))
                    .hasSizeGreaterThan(500)
                    .containsOnly(0);
        }
    }
}
