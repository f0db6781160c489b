package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.LocalRanks;
import io.ccl4j.Tensor;
import org.junit.jupiter.api.Test;

class SharedViewsTest {
    @Test
    void twoImportsOfOneTensorAreKnownToOverlap() {
        LocalRanks.run(2, builder -> builder.backend("cpu"), group -> {
            if (group.rank() == 0) {
                try (Tensor matrix = group.device().tensor(new int[] {1, 2, 3, 4, 5, 6, 7, 8, 9}, 3, 3)) {
                    group.share(matrix, 1);
                    group.share(matrix.transpose(0, 1), 1);
                    group.barrier();
                    assertThat(matrix.toIntArray()).containsExactly(1, 4, 7, 2, 5, 8, 3, 6, 9);
                }
                return;
            }
            try (Tensor plain = group.openShared(0)) {
                try (Tensor transposed = group.openShared(0)) {
                    plain.copyFrom(transposed);
                }
                group.barrier();
                assertThat(plain.toIntArray()).containsExactly(1, 4, 7, 2, 5, 8, 3, 6, 9);
            }
        });
    }
}
