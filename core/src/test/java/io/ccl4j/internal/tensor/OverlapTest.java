package io.ccl4j.internal.tensor;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;

class OverlapTest {
    private static final long[][] SHAPES = {{4, 5, 6}, {10, 12}, {3, 2, 20}};

    private final Random random = new Random(6);
    private final int[] memory = new int[120];

    private View randomView() {
        long[] shape = SHAPES[random.nextInt(SHAPES.length)];
        View whole =
                Storage.wrap(MemorySegment.ofArray(memory), DType.INT32, shape).whole();
        Layout layout = whole.layout();
        for (int d = 0; d < shape.length; d++) {
            long start = random.nextLong(shape[d]);
            layout = layout.narrow(d, start, 1 + random.nextLong(shape[d] - start));
        }
        return whole.with(layout.transpose(0, random.nextInt(shape.length)));
    }

    @Test
    void twoViewsOverlapExactlyWhenWritingOneChangesTheOther() {
        for (int trial = 0; trial < 3000; trial++) {
            View a = randomView();
            View b = randomView();
            Arrays.fill(memory, 0);
            Values.fill(a, 1);
            Values.fill(b, 0);
            assertThat(Overlap.exists(a, b)).isEqualTo(Arrays.stream(memory).sum() < a.numel());
        }
    }
}
