package io.ccl4j.mesh;

import static io.ccl4j.mesh.Placement.partial;
import static io.ccl4j.mesh.Placement.replicate;
import static io.ccl4j.mesh.Placement.shard;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.MismatchException;
import io.ccl4j.OperationListener;
import io.ccl4j.OperationRecord;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.mesh.ops.Engine;
import io.ccl4j.mesh.ops.Operators;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A rank that was left waiting would get a {@link CclTimeoutException}, which no test here accepts. */
@SuppressWarnings("try") // the tests close resources early on purpose
class OneRankFailsTest {
    private static final Operators OPERATORS = Operators.of(Engine.host());

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void raggedPiecesAreRefusedEvenWhereThePieceFits(int meshDims) {
        Ranks.run(4, world -> {
            long width = new long[] {1, 4, 5, 6}[world.rank()];
            try (DeviceMesh mesh = meshOfFour(world, meshDims);
                    Tensor piece = world.device().zeros(DType.FLOAT32, 2, width)) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> DTensor.fromLocal(piece, mesh, new long[] {2, 16}, all(mesh, shard(1))))
                        .withMessageStartingWith("fromLocal failed on rank 0: ")
                        .withMessageContainingAll("has [2, 1]; on rank 2: ", "has [2, 5]; on rank 3: ", "has [2, 6]")
                        .withMessageNotContaining("rank 1");
                world.barrier();
                assertUsable(mesh);
                assertThat(piece.toFloatArray()).hasSize(2 * (int) width);
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"1, 0", "1, 3", "2, 0", "2, 1", "2, 2"})
    void everyRankThrowsWhatOneRankFindsInItsArguments(int meshDims, int failing) {
        Ranks.run(4, world -> {
            boolean fails = world.rank() == failing;
            String named = " failed on rank " + failing + ": ";
            try (DeviceMesh mesh = meshOfFour(world, meshDims);
                    Tensor tensor = world.device().zeros(DType.INT32, 4, 4);
                    Tensor closedOnOne = tensor.copy()) {
                List<Placement> outOfRange = all(mesh, shard(fails ? 2 : 0));
                List<Placement> badReduction = all(mesh, partial(fails ? ReduceOp.AVG : ReduceOp.SUM));
                List<Placement> tooFew = fails ? List.of() : all(mesh, replicate());
                assertRefused(
                        () -> DTensor.distribute(tensor, mesh, outOfRange),
                        "distribute" + named + "shape [4, 4] has no dimension 2");
                assertRefused(
                        () -> DTensor.fromLocal(tensor, mesh, outOfRange),
                        "fromLocal" + named + "shape [4, 4] has no dimension 2");
                assertRefused(
                        () -> DTensor.fromLocal(tensor, mesh, badReduction),
                        named + "a tensor of INT32 cannot be partial(AVG)");
                assertRefused(() -> DTensor.distribute(tensor, mesh, tooFew), named + "mesh shape");
                assertRefused(
                        () -> DeviceMesh.of(world, fails ? 3 : 2, 2),
                        "DeviceMesh.of" + named + "the 4 ranks of the group do not fill mesh shape [3, 2]");
                assertRefused(
                        () -> DeviceMesh.of(world, List.of("a", fails ? "a" : "b"), 2, 2),
                        named + "mesh shape [2, 2] needs a different name");

                if (fails) closedOnOne.close();
                assertThatIllegalStateException()
                        .isThrownBy(() -> DTensor.fromLocal(closedOnOne, mesh, all(mesh, shard(0))))
                        .withMessageContainingAll(named, "closed");
                assertThatIllegalStateException()
                        .isThrownBy(() -> DTensor.distribute(closedOnOne, mesh, all(mesh, shard(0))))
                        .withMessageContainingAll(named, "closed");
                world.barrier();
                assertUsable(mesh);
            }
        });
    }

    @Test
    void anExceptionOfAnotherTypeReachesThePeersAsACclException() {
        Ranks.run(4, world -> {
            Placement[] placements = new Placement[2];
            placements[0] = replicate();
            if (world.rank() != 2) placements[1] = replicate();
            try (DeviceMesh mesh = meshOfFour(world, 2);
                    Tensor tensor = world.device().zeros(DType.INT32, 4)) {
                ThrowingCallable call = () -> DTensor.distribute(tensor, mesh, placements);
                if (world.rank() == 2) {
                    assertThatNullPointerException().isThrownBy(call);
                } else {
                    assertThatExceptionOfType(CclException.class)
                            .isThrownBy(call)
                            .withMessageStartingWith("distribute failed on rank 2: java.lang.NullPointerException")
                            .satisfies(e -> assertThat(e.ranks()).containsExactly(2));
                }
                assertUsable(mesh);
            }
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"hccl", "nccl"})
    void aPieceOnAnotherDeviceIsRefusedOnEveryRank(String backend) {
        Ranks.run(backend, 4, world -> {
            Device device = world.rank() == 1 ? Device.cpu() : world.device();
            try (DeviceMesh mesh = meshOfFour(world, 2);
                    Tensor piece = device.zeros(DType.FLOAT32, 2)) {
                assertRefused(
                        () -> DTensor.fromLocal(piece, mesh, replicate(), replicate()),
                        "fromLocal failed on rank 1: the local tensor is on cpu");
                assertUsable(mesh);
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"1, 3", "2, 0", "2, 3"})
    void aMeshThatOneRankHasClosedFailsTheCallOnEveryRank(int meshDims, int failing) {
        Ranks.run(4, world -> {
            try (DeviceMesh mesh = meshOfFour(world, meshDims);
                    Tensor piece = world.device().zeros(DType.FLOAT32, 2)) {
                ThrowingCallable call = () -> DTensor.fromLocal(piece, mesh, all(mesh, replicate()));
                if (world.rank() == failing) {
                    mesh.close();
                    assertThatIllegalStateException().isThrownBy(call).withMessageEndingWith("is closed");
                } else if (meshDims == 2 && world.rank() == 3 - failing) {
                    // The opposite corner shares no group with the rank that has closed.
                    assertThatExceptionOfType(PeerLostException.class)
                            .isThrownBy(call)
                            .withMessageStartingWith("fromLocal failed on rank " + failing + ": ")
                            .satisfies(e -> assertThat(e.ranks()).containsExactly(failing));
                } else {
                    assertThatExceptionOfType(PeerLostException.class).isThrownBy(call);
                }
                world.barrier();
            }
        });
    }

    @Test
    void aGroupThatFailsToOpenFailsTheMeshOnEveryRank() {
        var interrupted = new CompletableFuture<Boolean>();
        Ranks.run(4, world -> {
            try (ProcessGroup parent = world.newGroup()) {
                // Rank 1 holds back until rank 3, its partner in the first dimension, has been interrupted there.
                onFirstNewGroup(
                        parent,
                        () -> {
                            if (world.rank() == 1) interrupted.join();
                            if (world.rank() == 3) Thread.currentThread().interrupt();
                        },
                        () -> {
                            if (world.rank() == 3) interrupted.complete(true);
                        });
                assertThatExceptionOfType(CclException.class)
                        .isThrownBy(() -> DeviceMesh.of(parent, 2, 2))
                        .isNotInstanceOf(CclTimeoutException.class);
                Thread.interrupted();
                world.barrier();
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"cpu, 1, 2", "cpu, 2, 0", "cpu, 2, 3", "hccl, 2, 1", "nccl, 2, 2"})
    void aTensorThatOneRankHasClosedReleasesTheRanksThatNeedItsData(String backend, int meshDims, int failing) {
        Ranks.run(backend, 4, world -> {
            for (String call : List.of("full", "redistribute", "matmul")) {
                try (DeviceMesh mesh = meshOfFour(world, meshDims);
                        DTensor rows = Global.arange(4, 4).on(mesh, DType.FLOAT32, all(mesh, shard(0)))) {
                    ThrowingCallable needsAllRanks = switch (call) {
                        case "full" -> rows::full;
                        case "redistribute" -> () -> rows.redistribute(all(mesh, replicate()));
                        default -> () -> OPERATORS.matmul(rows, rows);
                    };
                    if (world.rank() == failing) {
                        rows.close();
                        assertThatIllegalStateException()
                                .isThrownBy(needsAllRanks)
                                .withMessage("the DTensor is closed");
                    } else {
                        assertThatExceptionOfType(MismatchException.class)
                                .as(call)
                                .isThrownBy(needsAllRanks)
                                .withMessageContaining("has failed earlier in the same call");
                    }
                    world.barrier();
                }
            }
        });
    }

    @ParameterizedTest
    @CsvSource({"cpu, 1", "cpu, 2", "hccl, 2"})
    void aTensorThatEveryRankHasClosedLeavesTheMeshUsable(String backend, int meshDims) {
        Ranks.run(backend, 4, world -> {
            try (DeviceMesh mesh = meshOfFour(world, meshDims)) {
                DTensor rows = Global.arange(4, 4).on(mesh, DType.FLOAT32, all(mesh, shard(0)));
                rows.close();
                assertThatIllegalStateException().isThrownBy(rows::full);
                assertThatIllegalStateException().isThrownBy(() -> OPERATORS.matmul(rows, rows));
                assertUsable(mesh);
            }
        });
    }

    @Test
    void aCollectiveThatFailsInOneRowReleasesTheOtherRow() {
        Ranks.run(4, world -> {
            DType type = world.rank() == 3 ? DType.INT32 : DType.FLOAT32;
            try (DeviceMesh mesh = meshOfFour(world, 2);
                    DTensor rows = Global.arange(4, 4).on(mesh, type, all(mesh, shard(0)))) {
                assertThatExceptionOfType(MismatchException.class)
                        .isThrownBy(rows::full)
                        .withMessageContaining(world.rank() < 2 ? "has failed earlier in the same call" : "INT32");
                world.barrier();
            }
        });
    }

    @Test
    void aFailureAfterTheCheckOfDistributeReachesEveryRank() {
        Ranks.run(4, world -> {
            try (DeviceMesh mesh = meshOfFour(world, 2);
                    Tensor tensor = world.device().zeros(DType.FLOAT32, 4, 4)) {
                // The root's tensor is closed while the ranks compare their arguments.
                if (world.rank() == 0) world.addListener(new OnStart(tensor::close));
                assertThatExceptionOfType(world.rank() == 0 ? IllegalStateException.class : MismatchException.class)
                        .isThrownBy(() -> DTensor.distribute(tensor, mesh, shard(0), shard(1)));
                world.barrier();
            }
        });
    }

    private record OnStart(Runnable action) implements OperationListener {
        @Override
        public void onStart(String operation) {
            action.run();
        }

        @Override
        public void onEnd(OperationRecord record) {}
    }

    private static void onFirstNewGroup(ProcessGroup parent, Runnable atStart, Runnable atEnd) {
        var started = new AtomicBoolean();
        parent.addListener(new OperationListener() {
            @Override
            public void onStart(String operation) {
                if (operation.equals("newGroup") && !started.getAndSet(true)) atStart.run();
            }

            @Override
            public void onEnd(OperationRecord record) {
                if (record.operation().equals("newGroup")) atEnd.run();
            }
        });
    }

    private static DeviceMesh meshOfFour(ProcessGroup world, int meshDims) {
        return meshDims == 1 ? DeviceMesh.of(world, 4) : DeviceMesh.of(world, 2, 2);
    }

    private static List<Placement> all(DeviceMesh mesh, Placement placement) {
        return Collections.nCopies(mesh.shape().length, placement);
    }

    private static void assertRefused(ThrowingCallable call, String message) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
    }

    private static void assertUsable(DeviceMesh mesh) {
        Global global = Global.arange(5, 3);
        try (Tensor given = global.on(mesh.device());
                DTensor rows = DTensor.distribute(given, mesh, all(mesh, shard(0)));
                Tensor full = rows.full()) {
            global.assertIsHeldBy(full, "afterwards");
        }
    }
}
