package io.ccl4j.mesh;

import static io.ccl4j.mesh.Placement.partial;
import static io.ccl4j.mesh.Placement.replicate;
import static io.ccl4j.mesh.Placement.shard;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.ccl4j.Device;
import io.ccl4j.Tensor;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

class LocalSliceTest {
    private static final long[] SHAPE = {5, 3};
    private static final int[] MESH = {2, 2};

    @Test
    void everyRankHasPyTorchsShapeAndOffset() {
        assertThat(Vectors.PYTORCH.localShape()).hasSize(399).allSatisfy(vector -> {
            for (int rank = 0; rank < vector.offsets().length; rank++) {
                var slice = LocalSlice.of(vector.shape(), vector.mesh(), rank, Vectors.placements(vector.placements()));
                String context = slice + " on " + Arrays.toString(vector.mesh()) + " as " + vector.placements();
                assertThat(slice.shape()).as(context).isEqualTo(vector.localShapes()[rank]);
                assertThat(slice.offset()).as(context).isEqualTo(vector.offsets()[rank]);
            }
        });
    }

    @Test
    void aNegativeDimensionCountsFromTheEndAndAPartialCutsNothing() {
        assertThat(LocalSlice.of(SHAPE, MESH, 3, shard(-1), partial()))
                .isEqualTo(LocalSlice.of(SHAPE, MESH, 3, shard(1), replicate()))
                .hasSameHashCodeAs(LocalSlice.of(SHAPE, MESH, 2, shard(1), replicate()))
                .isNotEqualTo(LocalSlice.of(SHAPE, MESH, 0, shard(1), replicate()))
                .hasToString("[5, 1] at [0, 2] of [5, 3]");
    }

    @Test
    void theLongestDimensionDoesNotOverflow() {
        var last = LocalSlice.of(new long[] {Long.MAX_VALUE}, new int[] {4}, 3, shard(0));
        assertThat(last.offset()).containsExactly(3L << 61);
        assertThat(last.shape()).containsExactly((1L << 61) - 1);
    }

    @Test
    void viewsItsPartOfAGlobalTensor() {
        try (Tensor global = Global.arange(5, 3).on(Device.cpu())) {
            var slice = LocalSlice.of(SHAPE, MESH, 2, shard(0), shard(1));
            assertThat(slice.viewOf(global).toIntArray()).containsExactly(9, 10, 12, 13);
            var empty = LocalSlice.of(SHAPE, new int[] {4}, 3, shard(0));
            assertThat(empty.viewOf(global).shape()).containsExactly(0, 3);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> slice.viewOf(global.transpose(0, 1)))
                    .withMessageContaining("the tensor has shape [3, 5]");
        }
    }

    @Test
    void refusesBadArguments() {
        assertRefused("ranks 0 to 3, not 4", SHAPE, MESH, 4, shard(0), shard(1));
        assertRefused("ranks 0 to 3, not -1", SHAPE, MESH, -1, shard(0), shard(1));
        assertRefused("one placement for each of its dimensions, but got [shard(0)]", SHAPE, MESH, 0, shard(0));
        assertRefused("[5, 3] has no dimension 2", SHAPE, MESH, 0, shard(0), shard(2));
        assertRefused("[5, 3] has no dimension -3", SHAPE, MESH, 0, shard(0), shard(-3));
        assertRefused("[] has no dimension 0", new long[0], new int[] {2}, 0, shard(0));
        assertRefused("negative size", new long[] {-1}, new int[] {2}, 0, replicate());
        assertRefused("a size below 1", SHAPE, new int[] {0}, 0, replicate());
        assertRefused("at least one dimension", SHAPE, new int[0], 0);
        assertRefused("more ranks than", SHAPE, new int[] {1 << 16, 1 << 16}, 0, shard(0), shard(1));
    }

    private static void assertRefused(String message, long[] shape, int[] mesh, int rank, Placement... placements) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> LocalSlice.of(shape, mesh, rank, placements))
                .withMessageContaining(message);
    }
}
