package io.ccl4j.mesh.ops;

import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.Placement.Partial;
import io.ccl4j.mesh.Placement.Shard;
import io.ccl4j.mesh.internal.PlacementChange;
import io.ccl4j.mesh.internal.RedistributionPlanner;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * The cost of a {@link MeshStrategy}. Costs are compared component by component, in order. They depend on global shapes
 * alone, so all ranks choose the same strategy.
 *
 * @param nonLocalSteps the steps that would be collectives if every mesh dimension had several ranks
 * @param elements roughly how many elements a rank sends
 */
record Cost(int collectives, int nonLocalSteps, double elements, int steps) implements Comparable<Cost> {
    static final Cost NONE = new Cost(0, 0, 0, 0);

    private static final Comparator<Cost> ORDER = Comparator.comparingInt(Cost::collectives)
            .thenComparingInt(Cost::nonLocalSteps)
            .thenComparingDouble(Cost::elements)
            .thenComparingInt(Cost::steps);

    static Cost ofMove(int[] meshShape, long[] shape, List<Placement> from, List<Placement> to) {
        List<Placement> current = new ArrayList<>(from);
        Cost cost = NONE;
        for (PlacementChange step : RedistributionPlanner.between(meshShape, from, to)) {
            int ranks = meshShape[step.meshDim()];
            double share = localElements(meshShape, shape, current) / ranks;
            double sent = (ranks - 1)
                    * switch (step.kind()) {
                        case SLICE, MAKE_PARTIAL -> 0;
                        case REDUCE_SCATTER, ALL_TO_ALL -> share;
                        case ALL_REDUCE -> 2 * share;
                        case ALL_GATHER -> ranks * share;
                    };
            cost = cost.plus(new Cost(step.isLocal() || ranks == 1 ? 0 : 1, step.isLocal() ? 0 : 1, sent, 1));
            current.set(step.meshDim(), step.to());
        }
        return cost;
    }

    /**
     * A partial result only postpones communication, so it is charged for the reduce-scatters that would resolve it.
     */
    static Cost ofResult(int[] meshShape, long[] shape, List<Placement> placements) {
        double local = localElements(meshShape, shape, placements);
        double sent = 0;
        for (int dim = 0; dim < meshShape.length; dim++) {
            if (placements.get(dim) instanceof Partial) sent += local - local / meshShape[dim];
        }
        return new Cost(0, 0, sent, 0);
    }

    Cost plus(Cost other) {
        return new Cost(
                collectives + other.collectives,
                nonLocalSteps + other.nonLocalSteps,
                elements + other.elements,
                steps + other.steps);
    }

    @Override
    public int compareTo(Cost other) {
        return ORDER.compare(this, other);
    }

    private static double localElements(int[] meshShape, long[] shape, List<Placement> placements) {
        double elements = 1;
        for (long size : shape) elements *= (double) size;
        for (int dim = 0; dim < meshShape.length; dim++) {
            if (placements.get(dim) instanceof Shard) elements /= meshShape[dim];
        }
        return elements;
    }
}
