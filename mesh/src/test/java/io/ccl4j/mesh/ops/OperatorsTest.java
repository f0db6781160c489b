package io.ccl4j.mesh.ops;

import static io.ccl4j.mesh.Placement.partial;
import static io.ccl4j.mesh.Placement.replicate;
import static io.ccl4j.mesh.Placement.shard;
import static io.ccl4j.mesh.ops.ExplicitRedistribution.Option.STRICT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.format.Format;
import io.ccl4j.mesh.CollectiveCounter;
import io.ccl4j.mesh.DTensor;
import io.ccl4j.mesh.DeviceMesh;
import io.ccl4j.mesh.Global;
import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.Ranks;
import io.ccl4j.mesh.Vectors;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OperatorsTest {
    private static final Operators OPERATORS = Operators.of(Engine.host());

    private record Case(Global a, Global b, Global result) {}

    @Test
    void hasPyTorchsValuesRefusalsAndPlacementsWithNoMoreCollectives() {
        assertThat(Vectors.PYTORCH.ops()).hasSize(88);
        Map<String, Case> cases = new ConcurrentHashMap<>();
        Ranks.run(4, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world, 4)) {
                for (var vector : Vectors.PYTORCH.ops()) {
                    String key = vector.op() + Arrays.deepToString(vector.shapes()) + vector.dim();
                    check(vector, cases.computeIfAbsent(key, _ -> caseOf(vector)), world, mesh);
                }
            }
        });
    }

    @Test
    void thePlanFollowsTheSizes() {
        Ranks.run(4, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world);
                    DTensor thin = Global.arange(8, 128).on(mesh, shard(0));
                    DTensor large = Global.arange(128, 128).on(mesh, shard(0));
                    DTensor square = Global.arange(16, 16).on(mesh, shard(0));
                    var counter = CollectiveCounter.open(world);
                    DTensor first = OPERATORS.matmul(thin, large);
                    DTensor second = OPERATORS.matmul(square, square)) {
                assertThat(first.placements()).containsExactly(partial());
                assertThat(second.placements()).containsExactly(shard(0));
                assertThat(counter).hasToString("{ALL_GATHER=1, ALL_TO_ALL=1}");
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"cpu, 6, 60", "cpu, 8, 40", "hccl, 4, 6", "nccl, 4, 6"})
    void anyPlacementsGiveTheGlobalResult(String backend, int ranks, int trials) {
        Ranks.run(backend, ranks, world -> {
            try (DeviceMesh grid = DeviceMesh.of(world, 2, -1);
                    DeviceMesh cube = DeviceMesh.of(world, -1, ranks == 8 ? 2 : 1, 2)) {
                for (int seed = 0; seed < trials; seed++) {
                    tryAtRandom(seed % 2 == 0 ? grid : cube, new Random(31L * seed + ranks), "seed " + seed);
                }
            }
        });
    }

    @Test
    void averagesPassThroughAndOtherReductionsAreResolvedFirst() {
        Ranks.run(2, world -> {
            Global global = Global.arange(3, 3);
            Global lower = Global.of(global.shape(), index -> global.at(index) - (index[0] == world.rank() ? 5 : 0));
            try (DeviceMesh mesh = DeviceMesh.of(world);
                    DTensor mean = global.on(mesh, partial(ReduceOp.AVG));
                    DTensor most = DTensor.fromLocal(lower.on(world.device()), mesh, partial(ReduceOp.MAX));
                    DTensor same = global.on(mesh, replicate());
                    DTensor summed = global.on(mesh, partial());
                    DTensor product = OPERATORS.matmul(same, mean);
                    DTensor shifted = OPERATORS.add(mean, same);
                    DTensor mixed = OPERATORS.add(mean, summed);
                    DTensor doubled = OPERATORS.add(most, most);
                    DTensor total = OPERATORS.sum(most)) {
                assertThat(product.placements()).containsExactly(partial(ReduceOp.AVG));
                assertThat(shifted.placements()).containsExactly(partial(ReduceOp.AVG));
                Reference.matmul(global, global, 3, 3).assertIsHeldBy(product, "product");
                for (DTensor sum : List.of(shifted, mixed, doubled)) {
                    Reference.add(global, global, 3, 3).assertIsHeldBy(sum, "add");
                }
                Reference.sum(global, null).assertIsHeldBy(total, "sum");
            }
        });
    }

    @Test
    void transposeIsAViewThatSwapsTheShards() {
        Ranks.run(4, world -> {
            Global global = Global.arange(3, 2, 5);
            try (DeviceMesh mesh = DeviceMesh.of(world, 2, 2, 1);
                    var counter = CollectiveCounter.open(world)) {
                DTensor source = global.on(mesh, shard(2), shard(1), shard(0));
                OPERATORS.transpose(source, 0, 1).close();
                DTensor turned = OPERATORS.transpose(source, 0, -1);
                assertThat(turned.placements()).containsExactly(shard(0), shard(1), shard(2));
                Global.of(new long[] {5, 2, 3}, index -> global.at(index[2], index[1], index[0]))
                        .assertIsHeldBy(turned, "transposed");
                assertThat(counter.total()).isZero();
                source.close();
                assertThatIllegalStateException().isThrownBy(turned::local);
            }
        });
    }

    @Test
    void anEngineThatThrowsLeaksNothingAndLeavesTheMeshUsable() {
        Operators broken = Operators.of(new Engine() {
            @Override
            public boolean supports(DType type) {
                return true;
            }

            @Override
            public void matmul(Tensor out, Tensor a, Tensor b) {
                throw new ArithmeticException();
            }

            @Override
            public void add(Tensor out, Tensor a, Tensor b) {
                throw new ArithmeticException();
            }

            @Override
            public void sum(Tensor out, Tensor in) {
                throw new ArithmeticException();
            }
        });
        Ranks.run(2, world -> {
            Global global = Global.arange(4, 4);
            try (DeviceMesh mesh = DeviceMesh.of(world);
                    DTensor pending = global.on(mesh, partial())) {
                assertThatExceptionOfType(ArithmeticException.class).isThrownBy(() -> broken.matmul(pending, pending));
                global.assertIsHeldBy(pending, "afterwards");
            }
        });
    }

    @Test
    void refusesBadOperandsBeforeAnyValuesAreSent() {
        Ranks.run(2, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world);
                    DeviceMesh other = DeviceMesh.of(world);
                    DTensor wide = Global.arange(2, 3).on(mesh, shard(0));
                    DTensor vector = Global.arange(2).on(mesh, shard(0));
                    DTensor elsewhere = Global.arange(2, 3).on(other, shard(1));
                    DTensor ints = Global.arange(2, 3).on(mesh, DType.INT32, List.of(shard(1)));
                    DTensor bools = Global.arange(2).on(mesh, DType.BOOL, List.of(shard(0)));
                    var counter = CollectiveCounter.open(world)) {
                assertRefused("[2, 3] by [2, 3]: the inner sizes differ", () -> OPERATORS.matmul(wide, wide));
                assertRefused("two or more dimensions", () -> OPERATORS.matmul(vector, wide));
                assertRefused("sizes 3 and 2 do not broadcast", () -> OPERATORS.add(wide, vector));
                assertRefused("add needs operands of one mesh", () -> OPERATORS.add(wide, elsewhere));
                assertRefused("add needs operands of one type", () -> OPERATORS.add(wide, ints));
                assertRefused("the engine has no sum of BOOL", () -> OPERATORS.sum(bools));
                assertRefused("has no dimension 2", () -> OPERATORS.sum(wide, 2));
                assertRefused("a dimension is repeated", () -> OPERATORS.sum(wide, 1, -1));
                assertRefused("has no dimension -3", () -> OPERATORS.transpose(wide, 0, -3));
                DTensor closed = Global.arange(2, 3).on(mesh, shard(1));
                closed.close();
                assertThatIllegalStateException().isThrownBy(() -> OPERATORS.add(wide, closed));
                assertThat(counter.total()).isZero();
            }
        });
    }

    private static Case caseOf(Vectors.Operator vector) {
        var random = new Random(1);
        Global a = Global.random(random, vector.shapes()[0]);
        Global b = Global.random(random, vector.shapes()[vector.shapes().length - 1]);
        Global result = switch (vector.op()) {
            case "matmul" -> Reference.matmul(a, b, a.shape()[0], b.shape()[1]);
            case "add" -> Reference.add(a, b, a.shape());
            default -> Reference.sum(a, vector.dim());
        };
        return new Case(a, b, result);
    }

    private static void check(Vectors.Operator vector, Case values, ProcessGroup world, DeviceMesh mesh) {
        assertThat(mesh.shape()).isEqualTo(vector.mesh());
        try (DTensor a = values.a().on(mesh, Vectors.placement(vector.inputs().getFirst()));
                DTensor b =
                        values.b().on(mesh, Vectors.placement(vector.inputs().getLast()));
                var counter = CollectiveCounter.open(world)) {
            Supplier<DTensor> call = () -> switch (vector.op()) {
                case "matmul" -> OPERATORS.matmul(a, b);
                case "add" -> OPERATORS.add(a, b);
                default -> vector.dim() == null ? OPERATORS.sum(a) : OPERATORS.sum(a, vector.dim());
            };
            assertThat(isRefused(call)).as("%s", vector).isEqualTo(vector.refusedDefault());
            assertThat(isRefused(call, STRICT)).as("%s, strict", vector).isEqualTo(vector.refusedStrict());
            assertThat(counter.total()).as("%s", vector).isZero();
            try (DTensor result = call.get()) {
                assertThat(counter.total()).as("%s", vector).isLessThanOrEqualTo(vector.count());
                if (vector.count() == 0) {
                    assertThat(result.placements())
                            .as("%s", vector)
                            .containsExactly(Vectors.placement(vector.output()));
                }
                values.result().assertIsHeldBy(result, vector);
            }
        }
    }

    private static boolean isRefused(Supplier<DTensor> call, ExplicitRedistribution.Option... options) {
        try (var _ = ExplicitRedistribution.open(options)) {
            call.get().close();
            return false;
        } catch (CclException e) {
            assertThat(e).hasMessageStartingWith("Implicit redistribution occurred for ");
            return true;
        }
    }

    /** A batched product, a broadcast add and a sum, on sizes that are often uneven, empty or 1. */
    private static void tryAtRandom(DeviceMesh mesh, Random random, String trial) {
        long[] shape = {random.nextInt(1, 4), random.nextInt(7), random.nextInt(7)};
        long inner = random.nextInt(7);
        DType type = random.nextBoolean() ? DType.FLOAT32 : DType.INT32;
        Global a = Global.random(random, shape[0], shape[1], inner);
        Global b = random.nextBoolean()
                ? Global.random(random, inner, shape[2])
                : Global.random(random, random.nextBoolean() ? shape[0] : 1, inner, shape[2]);
        Global bias = Global.random(random, random.nextBoolean() ? shape[1] : 1, random.nextBoolean() ? shape[2] : 1);
        Global product = Reference.matmul(a, b, shape);
        Global sum = Reference.add(product, bias, shape);
        int dim = random.nextInt(3);
        try (DTensor left = place(a, mesh, type, random);
                DTensor right = place(b, mesh, type, random);
                DTensor addend = place(bias, mesh, type, random);
                DTensor multiplied = OPERATORS.matmul(left, right);
                DTensor added = OPERATORS.add(addend, multiplied);
                DTensor reduced = OPERATORS.sum(added, dim - 3)) {
            product.assertIsHeldBy(multiplied, trial + ", " + left + " times " + right);
            sum.assertIsHeldBy(added, trial + ", plus " + addend);
            Reference.sum(sum, dim).assertIsHeldBy(reduced, trial + ", over " + dim);
        }
    }

    private static DTensor place(Global global, DeviceMesh mesh, DType type, Random random) {
        List<Placement> placements = Global.randomPlacements(random, mesh.shape().length, global.shape().length);
        try (DTensor plain = global.on(mesh, type, placements)) {
            Tensor local = plain.local().toFormat(random.nextInt(3) == 0 ? Format.FRACTAL_NZ : Format.ND);
            return DTensor.fromLocal(local, mesh, global.shape(), placements);
        }
    }

    private static void assertRefused(String message, ThrowingCallable call) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
    }
}
