package io.ccl4j.mesh;

import static io.ccl4j.mesh.Placement.partial;
import static io.ccl4j.mesh.Placement.replicate;
import static io.ccl4j.mesh.Placement.shard;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import io.ccl4j.OperationListener;
import io.ccl4j.OperationRecord;
import io.ccl4j.Tensor;
import io.ccl4j.mesh.ops.Engine;
import io.ccl4j.mesh.ops.Operators;
import java.util.ArrayList;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DisagreementTest {
    @ParameterizedTest
    @ValueSource(strings = {"cpu", "hccl", "nccl"})
    void everyRankLearnsOfOneThatCutsEquallyManyElementsAnotherWay(String backend) {
        Global global = Global.arange(4, 4);
        Ranks.run(backend, 4, world -> {
            Placement own = shard(world.rank() == 1 ? 1 : 0);
            try (DeviceMesh mesh = DeviceMesh.of(world, 2, 2);
                    Tensor given = global.on(world.device())) {
                assertMismatch(
                        () -> DTensor.distribute(given, mesh, replicate(), own),
                        "the ranks describe different tensors:"
                                + " distribute FLOAT32[4, 4] as [replicate(), shard(0)] on ranks [0, 2, 3];"
                                + " distribute FLOAT32[4, 4] as [replicate(), shard(1)] on ranks [1]",
                        1);
                DeviceMesh turned = mesh.subMesh(1, 0);
                assertMismatch(() -> DTensor.distribute(given, turned, own, replicate()), "on ranks [2]", 2);
                try (DTensor spread = DTensor.distribute(given, mesh, replicate(), shard(world.rank() == 1 ? -2 : 0))) {
                    global.assertIsHeldBy(spread, "afterwards");
                }
            }
        });
    }

    @Test
    void shapesTypesAndCallsAreComparedAndTheTensorStaysTheCallers() {
        Ranks.run(3, world -> {
            boolean odd = world.rank() == 2;
            try (DeviceMesh mesh = DeviceMesh.of(world);
                    Tensor same = world.device().zeros(DType.FLOAT32, 2, 3);
                    Tensor turned = world.device().zeros(DType.FLOAT32, odd ? 3 : 2, odd ? 2 : 3);
                    Tensor typed = world.device().zeros(odd ? DType.INT32 : DType.FLOAT32, 2, 3)) {
                long[] shape = odd ? new long[] {2, 9} : new long[] {6, 3};
                assertMismatch(() -> DTensor.distribute(turned, mesh, replicate()), "FLOAT32[3, 2]", 2);
                assertMismatch(() -> DTensor.fromLocal(turned, mesh, shard(0)), "give fromLocal the global shape", 2);
                assertMismatch(() -> DTensor.fromLocal(same, mesh, shape, shard(odd ? 1 : 0)), "FLOAT32[2, 9]", 2);
                assertMismatch(() -> DTensor.fromLocal(same, mesh, odd ? partial() : replicate()), "[partial()]", 2);
                assertMismatch(() -> DTensor.fromLocal(typed, mesh, replicate()), "INT32[2, 3]", 2);
                assertMismatch(
                        () -> {
                            if (odd) DTensor.fromLocal(same, mesh, replicate());
                            else DTensor.distribute(same, mesh, replicate());
                        },
                        "; fromLocal FLOAT32[2, 3]",
                        2);
                assertThat(same.toFloatArray()).hasSize(6);
            }
        });
    }

    @Test
    void laterCallsSendNothingButTheirCollectives() {
        Operators operators = Operators.of(Engine.host());
        Ranks.run(2, world -> {
            List<String> started = new ArrayList<>();
            try (DeviceMesh mesh = DeviceMesh.of(world)) {
                world.addListener(new OperationListener() {
                    @Override
                    public void onStart(String operation) {
                        started.add(operation);
                    }

                    @Override
                    public void onEnd(OperationRecord record) {}
                });
                Tensor piece = world.device().zeros(DType.FLOAT32, 1, 2);
                try (DTensor rows = DTensor.fromLocalUnchecked(piece, mesh, new long[] {2, 2}, shard(0));
                        DTensor gram = operators.matmul(operators.transpose(rows, 0, 1), rows)) {
                    gram.redistribute(shard(1)).close();
                    rows.full().close();
                }
                assertThat(started).containsExactly("reduceScatter", "allGather");
            }
        });
    }

    private static void assertMismatch(ThrowingCallable call, String message, int oddRank) {
        assertThatExceptionOfType(MismatchException.class)
                .isThrownBy(call)
                .withMessageContaining(message)
                .satisfies(e -> assertThat(e.ranks()).containsExactly(oddRank));
    }
}
