package io.ccl4j.mesh;

import static io.ccl4j.mesh.Placement.partial;
import static io.ccl4j.mesh.Placement.replicate;
import static io.ccl4j.mesh.Placement.shard;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.format.Format;
import io.ccl4j.mesh.internal.PlacementChange;
import io.ccl4j.mesh.internal.RedistributionPlanner;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RedistributeTest {
    private static final List<DType> TYPES = List.of(DType.FLOAT32, DType.INT32, DType.FLOAT16, DType.FLOAT64);

    @Test
    void issuesPyTorchsCollectivesAndRefusesWhatItRefuses() {
        assertThat(Vectors.PYTORCH.redistribute()).hasSize(201);
        Ranks.run(4, world -> {
            try (DeviceMesh line = DeviceMesh.of(world, 4);
                    DeviceMesh square = DeviceMesh.of(world, 2, 2)) {
                for (var vector : Vectors.PYTORCH.redistribute()) {
                    check(vector, world, Arrays.equals(vector.mesh(), line.shape()) ? line : square);
                }
            }
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"cpu", "hccl", "nccl"})
    void eachOfEightRanksHoldsTheGlobalTensorSlicedByItsOffsetAndShape(String backend) {
        List<Placement> each = List.of(shard(0), shard(1), replicate());
        Ranks.run(backend, 8, world -> {
            try (DeviceMesh line = DeviceMesh.of(world, 8);
                    DeviceMesh grid = DeviceMesh.of(world, 2, 4)) {
                checkArange(line, shard(0));
                checkArange(line, replicate());
                for (Placement first : each) {
                    for (Placement second : each) checkArange(grid, first, second);
                }
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"cpu, 6, 60", "cpu, 8, 40", "hccl, 4, 12", "nccl, 4, 12"})
    void anyPlacementsGiveTheSliceOfTheGlobalTensor(String backend, int ranks, int trials) {
        walkAtRandom(backend, ranks, trials);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @CsvSource({"cpu, 12, 800", "hccl, 6, 150", "nccl, 6, 150"})
    void manyMorePlacementsDoToo(String backend, int ranks, int trials) {
        walkAtRandom(backend, ranks, trials);
    }

    @Test
    void whatShrinksThePieceComesFirst() {
        int[] mesh = {2, 2};
        assertThat(RedistributionPlanner.between(mesh, List.of(partial(), replicate()), List.of(replicate(), shard(0))))
                .extracting(PlacementChange::kind)
                .containsExactly(PlacementChange.Kind.SLICE, PlacementChange.Kind.ALL_REDUCE);
        assertThat(RedistributionPlanner.between(mesh, List.of(partial(), shard(0)), List.of(shard(1), replicate())))
                .extracting(PlacementChange::kind)
                .containsExactly(PlacementChange.Kind.REDUCE_SCATTER, PlacementChange.Kind.ALL_GATHER);
    }

    @Test
    void aMeshDimensionOfOneRankCostsNoCollective() {
        Ranks.run(2, world -> {
            Global global = Global.arange(5, 3);
            try (DeviceMesh mesh = DeviceMesh.of(world, 1, 2, 1);
                    DTensor source = global.on(mesh, shard(0), shard(0), partial());
                    var counter = CollectiveCounter.open(world);
                    DTensor moved = source.redistribute(shard(1), shard(0), shard(0))) {
                assertThat(counter.total()).isZero();
                global.assertIsHeldBy(moved, "moved");
            }
        });
    }

    private static void check(Vectors.Redistribution vector, ProcessGroup world, DeviceMesh mesh) {
        assertThat(mesh.shape()).isEqualTo(vector.mesh());
        Global global = Global.arange(vector.shape());
        List<Placement> target = Vectors.placements(vector.dst());
        try (DTensor source = global.on(mesh, DType.FLOAT32, Vectors.placements(vector.src()));
                var counter = CollectiveCounter.open(world)) {
            if (vector.error() != null) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> source.redistribute(target))
                        .withMessageContaining("never makes one");
                assertThat(counter.total()).isZero();
                return;
            }
            try (DTensor result = source.redistribute(target)) {
                assertThat(counter.counts()).as("%s", vector).isEqualTo(vector.counts());
                assertThat(result.placements()).isEqualTo(target);
                global.assertIsHeldBy(result, vector);
            }
        }
    }

    private static void checkArange(DeviceMesh mesh, Placement... placements) {
        Global global = Global.arange(8, 8);
        try (Tensor given = mesh.rank() == 0
                        ? global.on(mesh.device())
                        : mesh.device().zeros(DType.FLOAT32, 8, 8);
                DTensor spread = DTensor.distribute(given, mesh, placements);
                Tensor full = spread.full()) {
            global.assertIsHeldBy(spread, "distributed");
            global.assertIsHeldBy(full, spread);
        }
    }

    /**
     * Every rank draws the same trials from the same seed. Shapes have up to 3 dimensions, and are often uneven or
     * empty.
     */
    private static void walkAtRandom(String backend, int ranks, int trials) {
        Ranks.run(backend, ranks, world -> {
            int half = ranks / 2;
            try (DeviceMesh line = DeviceMesh.of(world);
                    DeviceMesh grid = DeviceMesh.of(world, half, 2);
                    DeviceMesh cube = DeviceMesh.of(world, 2, half % 2 == 0 ? 2 : 1, -1)) {
                List<DeviceMesh> meshes = List.of(line, grid, cube, cube.subMesh(2, 0, 1));
                for (int seed = 0; seed < trials; seed++) {
                    walk(world, meshes.get(seed % meshes.size()), new Random(31L * seed + ranks), "seed " + seed);
                }
            }
        });
    }

    private static void walk(ProcessGroup world, DeviceMesh mesh, Random random, String trial) {
        int meshDims = mesh.shape().length;
        int dims = random.nextInt(10) == 0 ? 0 : random.nextInt(1, 4);
        Global global = Global.random(random, random.longs(dims, 0, 10).toArray());
        DType type = TYPES.get(random.nextInt(TYPES.size()));
        Format format = random.nextInt(3) == 0 ? Format.FRACTAL_NZ : Format.ND;
        List<Placement> from = Global.randomPlacements(random, meshDims, dims);
        List<Placement> to = new ArrayList<>(Global.randomPlacements(random, meshDims, dims));
        for (int dim = 0; dim < meshDims; dim++) {
            if (to.get(dim).equals(partial())) to.set(dim, from.get(dim));
        }
        try (Tensor plain = global.on(random.nextBoolean() ? Device.cpu() : mesh.device(), type);
                Tensor given = plain.toFormat(format);
                var counter = CollectiveCounter.open(world);
                DTensor spread = DTensor.distribute(mesh.rank() == 0 ? given : given.fill(7), mesh, from);
                DTensor assembled = global.on(mesh, type, from)) {
            assertThat(counter.total()).isLessThanOrEqualTo(meshDims);
            DTensor source = random.nextBoolean() ? spread : assembled;
            byte[] before = source.local().toRawBytes();
            try (DTensor moved = source.redistribute(to)) {
                assertThat(counter.total()).isLessThanOrEqualTo(2L * meshDims);
                global.assertIsHeldBy(spread, trial);
                global.assertIsHeldBy(moved, trial + " from " + from);
                assertThat(spread.local().format()).as(trial).isEqualTo(given.format());
                assertThat(moved.local().format())
                        .as(trial)
                        .isEqualTo(source.local().format());
                moved.local().fill(9);
                assertThat(source.local().toRawBytes()).as(trial).isEqualTo(before);
            }
        }
    }
}
