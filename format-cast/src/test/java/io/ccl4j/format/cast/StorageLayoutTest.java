package io.ccl4j.format.cast;

import static io.ccl4j.format.cast.Casts.longs;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.ccl4j.format.Format;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class StorageLayoutTest {
    private static long[] twos(int rank) {
        long[] shape = new long[rank];
        Arrays.fill(shape, 2);
        return shape;
    }

    @ParameterizedTest
    @CsvSource({"NC1HWC0, 5", "FRACTAL_Z, 5", "NDHWC, 4", "NDC1HWC0, 0", "FRACTAL_Z_3D, 6"})
    void aRankThatTheFormatCannotHoldIsRefused(Format format, int rank) {
        assertThat(StorageLayout.accepts(format, rank)).isFalse();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> StorageLayout.of(format, twos(rank), 4))
                .withMessageContainingAll(format.name(), "has rank " + rank);
    }

    @ParameterizedTest
    @CsvSource({"FRACTAL_NZ, 1, ND", "FRACTAL_NZ_C0_8, 1, ND", "NC1HWC0, 0, ND", "FRACTAL_Z, 0, ND", "NCHW, 9, NCHW"})
    void baseFormatsAndRanksTooLowToBlockStayRowMajor(Format format, int rank, Format result) {
        StorageLayout layout = StorageLayout.of(format, twos(rank), 4);
        assertThat(layout.format()).isSameAs(result);
        assertThat(layout.storageShape()).isEqualTo(twos(rank));
        assertThat(layout.c0()).isZero();
    }

    @Test
    void fractalZWidensALowRankWithTheChannelsFirst() {
        assertThat(StorageLayout.of(Format.FRACTAL_Z, longs(17, 3), 2).storageShape())
                .containsExactly(6, 1, 16, 16);
    }

    @ParameterizedTest
    @EnumSource
    void anEmptyTensorHasNoStorageAndNoCopies(Format format) {
        long[] shape =
                format.base() == Format.NCDHW ? longs(1L << 50, 1L << 50, 1, 0, 3) : longs(1L << 50, 1L << 50, 0, 3);
        StorageLayout layout = StorageLayout.of(format, shape, 4);
        assertThat(layout.storageElements()).isZero();
        assertThat(layout.isPadded()).isFalse();
        assertThat(layout.copies()).isEmpty();
    }

    @Test
    void aSizeThatOverflowsIsRefusedEvenIfOnlyInBytesOrThroughPadding() {
        long[] column = {1L << 59, 1};
        assertThat(StorageLayout.of(Format.ND, column, 8).storageElements()).isEqualTo(1L << 59);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> StorageLayout.of(Format.ND, column, 16))
                .withMessageContaining("overflows");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> StorageLayout.of(Format.FRACTAL_NZ, column, 1))
                .withMessageContaining("overflows");
    }

    @ParameterizedTest
    @CsvSource({"0, 4000, 1", "0, 4001, 2", "16, 32, 1", "3, 5, 1", "3, 3990, 3"})
    void aSliceOfAHugeTensorIsAtMostThreeCopies(long firstColumn, long columns, int copies) {
        StorageLayout layout = StorageLayout.of(Format.FRACTAL_NZ, longs(1000, 3001, 4001), 2);
        long[] strides = {3001 * 4001, 4001, 1};
        long offset = 7 * strides[0] + 5 * strides[1] + firstColumn;
        var slice = new StridedCopy(longs(900, 2990, columns), longs(2990 * columns, columns, 1), 0, strides, offset);
        assertThat(layout.locate(slice, 100)).hasSize(copies);
    }

    @Test
    void aNegativeSizeIsRefused() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> StorageLayout.of(Format.ND, longs(-2, -2), 4))
                .withMessageContaining("[-2, -2]");
    }

    @ParameterizedTest
    @ValueSource(ints = {Integer.MIN_VALUE, 0, 3, 32})
    void anUnknownElementSizeIsRefused(int size) {
        assertThatIllegalArgumentException().isThrownBy(() -> StorageLayout.of(Format.ND, longs(2), size));
    }

    @Test
    void aLayoutSharesNoArrayWithItsCaller() {
        long[] shape = {2, 3};
        StorageLayout layout = StorageLayout.of(Format.ND, shape, 4);
        shape[0] = 9;
        layout.storageShape()[1] = 9;
        assertThat(layout.storageShape()).containsExactly(2, 3);
    }
}
