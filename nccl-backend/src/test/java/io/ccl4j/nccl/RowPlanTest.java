package io.ccl4j.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.nccl.RowPlan.Axis;
import io.ccl4j.spi.Driver.Strided;
import java.util.List;
import org.junit.jupiter.api.Test;

class RowPlanTest {
    private static long[] of(long... values) {
        return values;
    }

    /** For elements of two bytes. */
    private static RowPlan plan(long[] sizes, long[] to, long[] from) {
        return RowPlan.of(new Strided(0, 0, 0, to), new Strided(0, 0, 0, from), sizes, 2, Integer.MAX_VALUE);
    }

    @Test
    void anUnbrokenRunIsOneRowAndNeverDeclined() {
        RowPlan plan = plan(of(3, 1, 5), of(5, 99, 1), of(5, 7, 1));

        assertThat(plan).isEqualTo(new RowPlan(30, new Axis(1, 30, 30), List.of()));
        assertThat(plan.beatsTheHost()).isTrue();
    }

    @Test
    void aSliceOfColumnsIsOneCall() {
        assertThat(plan(of(1000, 64), of(64, 1), of(4096, 1)))
                .isEqualTo(new RowPlan(128, new Axis(1000, 128, 8192), List.of()));
    }

    @Test
    void aCastToFractalsTakesACallForEachColumnOfTiles() {
        RowPlan plan = plan(of(688, 4096, 16), of(4096 * 16, 16, 1), of(16, 11008, 1));

        assertThat(plan).isEqualTo(new RowPlan(32, new Axis(4096, 32, 22016), List.of(new Axis(688, 131072, 32))));
        assertThat(plan.beatsTheHost()).isTrue();
    }

    @Test
    void aTransposeIsLeftToTheHostUnlessOneSideIsShort() {
        assertThat(plan(of(512, 512), of(512, 1), of(1, 512)).beatsTheHost()).isFalse();
        assertThat(plan(of(100_000, 100_000), of(100_000, 1), of(1, 100_000)).beatsTheHost())
                .isFalse();
        assertThat(plan(of(3, 512), of(512, 1), of(1, 3)).callCount()).isEqualTo(3);
    }

    @Test
    void millionsOfTinyRowsAreLeftToTheHostUnlessItWouldMoveFarMore() {
        assertThat(plan(of(4_000_000), of(1), of(2)).beatsTheHost()).isFalse();
        assertThat(plan(of(1000), of(1), of(2)).beatsTheHost()).isTrue();
        assertThat(plan(of(4_000_000), of(1), of(4096)).beatsTheHost()).isTrue();
    }

    @Test
    void rowsThatOverlapOrLieTooFarApartGetACallEach() {
        assertThat(plan(of(4, 8), of(8, 1), of(0, 1)).callCount()).isEqualTo(4);
        assertThat(plan(of(4, 8), of(8, 1), of(1L << 30, 1)).callCount()).isEqualTo(4);
    }
}
