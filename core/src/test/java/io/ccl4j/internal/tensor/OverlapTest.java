package io.ccl4j.internal.tensor;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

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
    void viewsOverlapExactlyWhenWritingThemAllTouchesFewerElementsThanTheyHave() {
        int overlapping = 0;
        for (int trial = 0; trial < 6000; trial++) {
            List<View> views =
                    Stream.generate(this::randomView).limit(2 + trial % 3).toList();
            Arrays.fill(memory, 0);
            views.forEach(view -> Values.fill(view, 1));
            boolean expected = Arrays.stream(memory).sum()
                    < views.stream().mapToLong(View::numel).sum();
            assertThat(Overlap.existsAmong(views)).isEqualTo(expected);
            assertThat(Overlap.mayOverlapAny(views.subList(1, views.size())).test(views.getFirst()))
                    .isEqualTo(views.stream().skip(1).anyMatch(views.getFirst()::mayOverlap));
            if (expected) overlapping++;
        }
        assertThat(overlapping).isBetween(1000, 5000);
    }

    /** The strides have no common factor, so the views share one element, which is the last of the second. */
    @Test
    void anOverlapIsFoundHoweverFarItIsFromTheStart() {
        assertThat(Overlap.existsAmong(List.of(everyNth(30_011, 0, 30_014), everyNth(30_013, 1, 15_006))))
                .isTrue();
        assertThat(Overlap.existsAmong(List.of(everyNth(30_011, 0, 30_014), everyNth(30_013, 1, 15_005))))
                .isFalse();
    }

    /** A comparison of each pair, or of each element, would take hours. */
    @Test
    @Timeout(60)
    void theColumnsAndTilesOfAHugeMatrixAreToldApart() {
        View matrix = unbacked(1 << 17, 1 << 17);
        List<View> columns = new ArrayList<>();
        List<View> tiles = new ArrayList<>();
        for (int i = 0; i < 1 << 17; i++) {
            columns.add(matrix.with(matrix.layout().select(1, i)));
            tiles.add(matrix.with(matrix.layout().narrow(0, i / 256 * 256L, 256).narrow(1, i % 256 * 512L, 512)));
        }
        assertThat(Overlap.existsAmong(columns)).isFalse();
        assertThat(Overlap.existsAmong(tiles)).isFalse();
        columns.add(columns.get(70_000));
        assertThat(Overlap.existsAmong(columns)).isTrue();
    }

    private static View everyNth(long stride, long offset, long count) {
        return unbacked(1L << 31).with(Layout.strided(new long[] {count}, new long[] {stride}, offset, 1));
    }

    /** A tensor whose addresses are never read. */
    private static View unbacked(long... shape) {
        return Storage.wrap(
                        HostMemory.INSTANCE,
                        DType.INT8,
                        shape,
                        Format.ND,
                        Storage.Origin.WRAPPED,
                        bytes -> new Block(HostMemory.INSTANCE.at(4096, bytes), bytes, Block.NOTHING))
                .whole();
    }
}
