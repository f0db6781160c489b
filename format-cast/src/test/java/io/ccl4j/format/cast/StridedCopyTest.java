package io.ccl4j.format.cast;

import static io.ccl4j.format.cast.Casts.longs;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;

class StridedCopyTest {
    @Test
    void simplifyingOrdersDropsAndMergesDimensions() {
        var copy = new StridedCopy(longs(4, 1, 2, 3), longs(1, 77, 100, 4), 5, longs(1, 88, 12, 4), 6);
        assertThat(copy.simplified())
                .usingRecursiveComparison()
                .isEqualTo(new StridedCopy(longs(2, 12), longs(100, 1), 5, longs(12, 1), 6));
    }

    @Test
    void aDenseFillSimplifiesToOneDimension() {
        var fill = new StridedCopy(longs(2, 3), longs(0, 0), 0, longs(1, 2), 0);
        assertThat(fill.simplified())
                .usingRecursiveComparison()
                .isEqualTo(new StridedCopy(longs(6), longs(0), 0, longs(1), 0));
    }

    @Test
    void aScalarAndAnEmptyCopySimplifyToRankOne() {
        assertThat(new StridedCopy(longs(), longs(), 3, longs(), 4).simplified())
                .usingRecursiveComparison()
                .isEqualTo(new StridedCopy(longs(1), longs(1), 3, longs(1), 4));
        assertThat(new StridedCopy(longs(5, 0), longs(9, 1), 0, longs(1, 5), 0)
                        .simplified()
                        .sizes())
                .containsExactly(0);
    }

    @Test
    void aCopySharesNoArrayWithItsCaller() {
        long[] two = {2};
        var copy = new StridedCopy(two, two, 0, two, 0);
        two[0] = copy.sizes()[0] = copy.sourceStrides()[0] = copy.targetStrides()[0] = 9;
        assertThat(copy).hasToString("sizes [2] from strides [2] at 0 to strides [2] at 0");
    }

    @Test
    void aSenselessCopyIsRefused() {
        long[] one = {1};
        long[] huge = {1L << 32, 1L << 32};
        assertThatIllegalArgumentException().isThrownBy(() -> new StridedCopy(one, longs(), 0, one, 0));
        assertThatIllegalArgumentException().isThrownBy(() -> new StridedCopy(one, one, 0, longs(-1), 0));
        assertThatIllegalArgumentException().isThrownBy(() -> new StridedCopy(one, one, -1, one, 0));
        assertThatIllegalArgumentException().isThrownBy(() -> new StridedCopy(huge, huge, 0, huge, 0));
    }
}
