package io.ccl4j.mesh;

import static io.ccl4j.mesh.Placement.partial;
import static io.ccl4j.mesh.Placement.replicate;
import static io.ccl4j.mesh.Placement.shard;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.mesh.CollectiveCounter.Kind;
import io.ccl4j.mesh.ops.Engine;
import io.ccl4j.mesh.ops.Operators;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FakeBackendTest {
    @ParameterizedTest
    @CsvSource({"0, 0, 0, 0, 2", "1234, 2, 26, 2, 2", "4095, 7, 63, 7, 0"})
    void oneProcessPlansAsOneOfThousandsOfRanks(int rank, int stage, int data, int model, long rows) {
        try (ProcessGroup world = ProcessGroup.builder()
                        .backend("fake")
                        .rank(rank)
                        .size(4096)
                        .init();
                DeviceMesh mesh = DeviceMesh.of(world, List.of("stage", "data", "model"), 8, 64, 8);
                Tensor input = world.device().zeros(DType.FLOAT32, 100, 32);
                Tensor weights = world.device().zeros(DType.FLOAT32, 32, 4);
                DTensor x = DTensor.distribute(input, mesh.subMesh("data", "model"), shard(0), shard(1));
                DTensor w = DTensor.distribute(weights, x.mesh(), replicate(), shard(0));
                var counter = CollectiveCounter.open(world);
                DTensor product = Operators.of(Engine.host()).matmul(x, w);
                Tensor full = product.full()) {
            assertThat(mesh.coordinates()).containsExactly(stage, data, model);
            assertThat(mesh.group("data").size()).isEqualTo(64);
            assertThat(x.mesh().parentRanks())
                    .hasSize(512)
                    .startsWith(512 * stage)
                    .isSorted();
            assertThat(product.placements()).containsExactly(shard(0), partial());
            assertThat(product.local().shape()).containsExactly(rows, 4);
            assertThat(full.shape()).containsExactly(100, 4);
            assertThat(counter.counts()).isEqualTo(Map.of(Kind.ALL_REDUCE, 1L, Kind.ALL_GATHER, 1L));
        }
    }
}
