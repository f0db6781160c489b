package io.ccl4j.nccl;

import static java.lang.Integer.MIN_VALUE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.bindings.generated.cuda.ncclConfig_t;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;

class CommConfigTest {
    private final Arena arena = Arena.ofAuto();

    @Test
    void itIsWhatTheVendorsMacroWritesButForWhatWasChosen() {
        int[] expected = new int[24];
        Arrays.fill(expected, MIN_VALUE);
        System.arraycopy(new int[] {96, 0, 0xCAFEBEEF, 23007, 0}, 0, expected, 0, 5);
        Arrays.fill(expected, 8, 10, 0);
        MemorySegment plain = new CommConfig(false, OptionalInt.empty(), "world").write(arena);

        assertThat(ncclConfig_t.commName(plain).getString(0)).isEqualTo("world");
        assertThat(withoutName(plain)).isEqualTo(expected);

        expected[4] = 1;
        expected[7] = 8;
        assertThat(withoutName(new CommConfig(true, OptionalInt.of(8), "pair").write(arena)))
                .isEqualTo(expected);
    }

    private static int[] withoutName(MemorySegment config) {
        int[] words = config.toArray(JAVA_INT);
        Arrays.fill(words, 12, 14, MIN_VALUE);
        return words;
    }
}
