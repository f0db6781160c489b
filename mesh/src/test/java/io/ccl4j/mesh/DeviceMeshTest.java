package io.ccl4j.mesh;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;

class DeviceMeshTest {
    @Test
    void ranksFillTheMeshInRowMajorOrderWithAGroupAlongEachDimension() {
        Ranks.run(6, world -> {
            int row = world.rank() / 3;
            int column = world.rank() % 3;
            try (DeviceMesh mesh = DeviceMesh.of(world, List.of("data", "stage", "model"), 2, 1, -1);
                    Tensor ranks = world.device().tensor(new int[] {world.rank()})) {
                assertThat(mesh).hasToString("mesh [data=2, stage=1, model=3]");
                assertThat(mesh.size()).isEqualTo(6);
                assertThat(mesh.rank()).isEqualTo(world.rank());
                assertThat(mesh.coordinates()).containsExactly(row, 0, column);
                assertThat(mesh.parentRanks()).containsExactly(0, 1, 2, 3, 4, 5);
                assertThat(mesh.group("data").parentRanks()).containsExactly(column, column + 3);
                assertThat(mesh.group(1).parentRanks()).containsExactly(world.rank());
                assertThat(mesh.group("model")).isSameAs(mesh.group(-1));
                mesh.group("model").allReduce(ranks);
                assertThat(ranks.toIntArray()).containsExactly(row == 0 ? 3 : 12);

                DeviceMesh turned = mesh.subMesh("model", "data");
                assertThat(turned.shape()).containsExactly(3, 2);
                assertThat(turned.rank()).isEqualTo(column * 2 + row);
                assertThat(turned.parentRanks()).containsExactly(0, 3, 1, 4, 2, 5);
                assertThat(turned.subMesh(0))
                        .isEqualTo(mesh.subMesh("model"))
                        .hasSameHashCodeAs(mesh.subMesh(2))
                        .isNotEqualTo(mesh.subMesh("data"));
                assertThat(turned.subMesh(0).parentRanks()).containsExactly(3 * row, 3 * row + 1, 3 * row + 2);
            }
        });
    }

    @Test
    void eachSubMeshSpreadsTheValuesOfItsOwnFirstRank() {
        Ranks.run(4, world -> {
            try (ProcessGroup reversed = world.newGroup(3, 2, 1, 0);
                    DeviceMesh mesh = DeviceMesh.of(reversed, 2, 2);
                    Tensor own = world.device().tensor(new int[] {world.rank(), 10 + world.rank()});
                    DTensor spread = DTensor.distribute(own, mesh.subMesh(1), Placement.shard(0))) {
                assertThat(spread.local().toIntArray()).containsExactly(new int[] {11, 1, 13, 3}[world.rank()]);
            }
        });
    }

    @Test
    void aMeshClosesItsGroupsButNeitherASubMeshNorItsParentDoes() {
        Ranks.run(2, world -> {
            DeviceMesh mesh = DeviceMesh.of(world);
            DeviceMesh borrowed = mesh.subMesh(0).subMesh(0);
            ProcessGroup group = mesh.group(0);
            borrowed.close();
            borrowed.group(0).barrier();
            mesh.close();
            mesh.close();
            assertThatIllegalStateException().isThrownBy(group::barrier);
            assertThatIllegalStateException().isThrownBy(() -> mesh.subMesh(0));
            assertThatIllegalStateException()
                    .isThrownBy(() -> borrowed.group(0))
                    .withMessage("mesh [2] is closed");
            world.barrier();
        });
    }

    @Test
    void ranksThatAskForDifferentMeshesAreNamedAtOnce() {
        Ranks.run(4, world -> {
            assertThatExceptionOfType(MismatchException.class)
                    .isThrownBy(() -> DeviceMesh.of(world, world.rank() == 0 ? 2 : 4, -1))
                    .withMessageContaining("mesh [2, 2] on ranks [0]; mesh [4, 1] on ranks [1, 2, 3]")
                    .satisfies(e -> assertThat(e.ranks()).containsExactly(0));
            world.barrier();
        });
    }

    @Test
    void refusesBadArgumentsAndLeavesTheGroupUsable() {
        Ranks.run(2, world -> {
            assertRefused("the 2 ranks of the group do not fill mesh shape [2, 2]", () -> DeviceMesh.of(world, 2, 2));
            assertRefused("do not fill mesh shape [1]", () -> DeviceMesh.of(world, 1));
            assertRefused("do not fill mesh shape [3, -1]", () -> DeviceMesh.of(world, 3, -1));
            assertRefused("[-1, -1] has a size below 1", () -> DeviceMesh.of(world, -1, -1));
            assertRefused("[0, -1] has a size below 1", () -> DeviceMesh.of(world, 0, -1));
            assertRefused("a different name for each", () -> DeviceMesh.of(world, List.of("a", "a"), 1, 2));
            assertRefused("a different name for each", () -> DeviceMesh.of(world, List.of("a"), 1, 2));
            assertRefused("a different name for each", () -> DeviceMesh.of(world, List.of(" "), 2));
            try (DeviceMesh mesh = DeviceMesh.of(world, List.of("a", "b"), 1, 2)) {
                assertRefused("mesh [a=1, b=2] has no dimension \"c\"", () -> mesh.group("c"));
                assertRefused("has no dimension 2", () -> mesh.group(2));
                assertRefused("each once", () -> mesh.subMesh(1, -1));
                assertRefused("one or more", () -> mesh.subMesh(new int[0]));
            }
        });
    }

    private static void assertRefused(String message, ThrowingCallable call) {
        assertThatIllegalArgumentException().isThrownBy(call).withMessageContaining(message);
    }
}
