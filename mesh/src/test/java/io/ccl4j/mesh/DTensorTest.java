package io.ccl4j.mesh;

import static io.ccl4j.mesh.Placement.partial;
import static io.ccl4j.mesh.Placement.replicate;
import static io.ccl4j.mesh.Placement.shard;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.MismatchException;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.format.Format;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class DTensorTest {
    @Test
    void fromLocalTakesATensorOverAndBorrowsAView() {
        Ranks.run(2, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world)) {
                Tensor piece = world.device().tensor(new int[] {world.rank(), 5}, 1, 2);
                try (DTensor lent = DTensor.fromLocal(piece.transpose(0, 1), mesh, shard(-1));
                        Tensor full = lent.full()) {
                    assertThat(lent).hasToString("INT32[2, 2] as [shard(1)] on mesh [2]");
                    assertThat(full.toIntArray()).containsExactly(0, 1, 5, 5);
                }
                DTensor owner = DTensor.fromLocal(piece, mesh, replicate());
                owner.local().close();
                Tensor view = owner.local().fill(3);
                assertThat(piece.toIntArray()).containsExactly(3, 3);
                owner.close();
                owner.close();
                assertThatIllegalStateException().isThrownBy(piece::toIntArray);
                assertThatIllegalStateException().isThrownBy(view::toIntArray);
                assertThatIllegalStateException().isThrownBy(owner::full).withMessage("the DTensor is closed");
                assertThatIllegalStateException().isThrownBy(() -> DTensor.fromLocal(piece, mesh, shard(0)));
                assertThatIllegalStateException().isThrownBy(() -> DTensor.distribute(piece, mesh, shard(0)));
            }
        });
    }

    @Test
    void resultsOutliveTheirSourceAndTheirMesh() {
        Ranks.run(2, world -> {
            Global global = Global.arange(3);
            DeviceMesh mesh = DeviceMesh.of(world);
            Tensor given = global.on(world.device());
            DTensor spread = DTensor.distribute(given, mesh, replicate());
            given.close();
            try (DTensor same = spread.redistribute(replicate());
                    DTensor sliced = spread.redistribute(shard(0));
                    Tensor full = spread.full()) {
                spread.close();
                mesh.close();
                global.assertIsHeldBy(same, "same");
                global.assertIsHeldBy(sliced, "sliced");
                global.assertIsHeldBy(full, "full");
                assertThatIllegalStateException().isThrownBy(same::full).withMessage("mesh [2] is closed");
            }
        });
    }

    @Test
    void partialsResolveByTheirOwnReduction() {
        // Rank r holds r + 3, which is 3, 4, 5 or 6.
        Map<ReduceOp, Number> results = Map.of(
                ReduceOp.SUM,
                18,
                ReduceOp.AVG,
                4.5,
                ReduceOp.PRODUCT,
                360,
                ReduceOp.MIN,
                3,
                ReduceOp.MAX,
                6,
                ReduceOp.BAND,
                0,
                ReduceOp.BOR,
                7,
                ReduceOp.BXOR,
                4);
        Ranks.run(4, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world, 2, 2)) {
                results.forEach((op, result) -> {
                    DType type = result instanceof Double ? DType.FLOAT32 : DType.INT32;
                    Global expected = Global.of(new long[] {3}, _ -> result.doubleValue());
                    Tensor own = world.device().empty(type, 3).fill(world.rank() + 3);
                    try (DTensor pending = DTensor.fromLocal(own, mesh, partial(op), partial(op));
                            DTensor scattered = pending.redistribute(shard(0), shard(0));
                            Tensor given = Global.arange(3, 2).on(world.device(), type);
                            DTensor spread = DTensor.distribute(given, mesh, partial(op), shard(0))) {
                        expected.assertIsHeldBy(pending, op);
                        expected.assertIsHeldBy(scattered, op);
                        Global.arange(3, 2).assertIsHeldBy(spread, op);
                    }
                });
            }
        });
    }

    @Test
    void aViewOfAnInternalFormatTensorWorksAtAnyOffset() {
        Ranks.run(2, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world);
                    Tensor plain = Global.arange(2, 1, 1, 1, 3).on(world.device());
                    Tensor blocked = plain.toFormat(Format.NDC1HWC0);
                    DTensor rows = DTensor.fromLocal(blocked.narrow(0, world.rank(), 1), mesh, shard(0));
                    Tensor full = rows.full();
                    DTensor flatter = DTensor.distribute(blocked.select(0, 1), mesh, shard(-1))) {
                Global.arange(2, 1, 1, 1, 3).assertIsHeldBy(full, "full");
                assertThat(full.format()).isEqualTo(Format.NDC1HWC0);
                Global.of(new long[] {1, 1, 1, 3}, index -> 3.0 + (int) index[3])
                        .assertIsHeldBy(flatter, "selected");
                assertThat(flatter.local().format()).isEqualTo(Format.ND);
            }
        });
    }

    @Test
    void aCollectiveThatFailsLeaksNothingAndLeavesTheSourceIntact() {
        Ranks.run(2, world -> {
            Global own = Global.arange(1 + world.rank(), 20);
            try (DeviceMesh mesh = DeviceMesh.of(world);
                    Tensor plain = own.on(world.device());
                    DTensor uneven = DTensor.fromLocalUnchecked(
                            plain.toFormat(Format.FRACTAL_NZ), mesh, new long[] {2 * own.shape()[0], 20}, shard(0))) {
                assertThatExceptionOfType(MismatchException.class).isThrownBy(uneven::full);
                own.assertIsHeldBy(uneven.local(), "source");
            }
        });
    }

    @Test
    void refusesBadArgumentsBeforeAnyValuesAreSent() {
        Ranks.run(2, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world, 2, 1);
                    Tensor floats = world.device().zeros(DType.FLOAT32, 2, 3);
                    Tensor ints = world.device().zeros(DType.INT32, 2);
                    DTensor pending = DTensor.fromLocal(floats.copy(), mesh, partial(), replicate());
                    var counter = CollectiveCounter.open(world)) {
                assertRefused("one placement for each", () -> DTensor.distribute(floats, mesh, shard(0)));
                assertRefused("has no dimension 2", () -> DTensor.distribute(floats, mesh, shard(0), shard(2)));
                assertRefused("has no dimension 2", () -> pending.redistribute(shard(0), shard(2)));
                assertRefused("never makes one", () -> pending.redistribute(partial(ReduceOp.MAX), replicate()));
                assertRefused(
                        "has shape [4, 3], but the local tensor has [2, 3]",
                        () -> DTensor.fromLocal(floats, mesh, new long[] {8, 3}, shard(0), replicate()));
                assertRefused(
                        "depends on their order",
                        () -> DTensor.fromLocal(floats, mesh, partial(), partial(ReduceOp.MAX)));
                assertRefused(
                        "FLOAT32 cannot be partial(BOR)",
                        () -> DTensor.distribute(floats, mesh, partial(ReduceOp.BOR), replicate()));
                assertRefused(
                        "INT32 cannot be partial(AVG)",
                        () -> DTensor.fromLocal(ints, mesh, List.of(partial(ReduceOp.AVG), replicate())));
                assertRefused("is no placement", () -> partial(ReduceOp.premulSum(2)));
                assertThat(counter.total()).isZero();
                assertThat(floats.toFloatArray()).hasSize(6);
                Global.of(new long[] {2, 3}, _ -> 0).assertIsHeldBy(pending, "afterwards");
            }
        });
    }

    @Test
    void refusesALocalTensorOnAnotherDevice() {
        Ranks.run("hccl", 2, world -> {
            try (DeviceMesh mesh = DeviceMesh.of(world);
                    Tensor host = Global.arange(2).on(Device.cpu());
                    DTensor spread = DTensor.distribute(host, mesh, replicate())) {
                assertRefused("the local tensor is on cpu", () -> DTensor.fromLocal(host, mesh, replicate()));
                assertThat(spread.local().device()).isSameAs(world.device());
            }
        });
    }

    private static void assertRefused(String message, ThrowingCallable call) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
    }
}
