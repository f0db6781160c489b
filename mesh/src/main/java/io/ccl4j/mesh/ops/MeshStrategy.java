package io.ccl4j.mesh.ops;

import io.ccl4j.mesh.Placement;
import java.util.List;

/** How an operator runs on a whole mesh: one {@link Strategy} for each mesh dimension. */
record MeshStrategy(List<Strategy> strategies) {
    List<Placement> input(int operand) {
        return strategies.stream().map(each -> each.inputs().get(operand)).toList();
    }

    List<Placement> output() {
        return strategies.stream().map(Strategy::output).toList();
    }
}
