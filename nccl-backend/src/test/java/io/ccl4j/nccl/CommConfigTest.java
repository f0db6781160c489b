package io.ccl4j.nccl;

import static java.lang.Integer.MIN_VALUE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

class CommConfigTest {
    @Test
    void itIsWhatTheVendorsMacroWritesButForBlocking() {
        int[] expected = new int[24];
        Arrays.fill(expected, MIN_VALUE);
        System.arraycopy(new int[] {96, 0, 0xCAFEBEEF, 23007, 0}, 0, expected, 0, 5);
        for (int nullPointer : new int[] {32, 48}) Arrays.fill(expected, nullPointer / 4, nullPointer / 4 + 2, 0);

        assertThat(CommConfig.create(Arena.ofAuto()).toArray(JAVA_INT)).isEqualTo(expected);
    }
}
