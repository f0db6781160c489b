package io.ccl4j.mesh.internal;

import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.Placement.Partial;
import io.ccl4j.mesh.Placement.Replicate;
import io.ccl4j.mesh.Placement.Shard;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Plans the steps from one list of placements to another. Every rank gets the same plan.
 *
 * <p>A later mesh dimension shards the pieces that an earlier one has left. So a mesh dimension can start or stop
 * sharding a tensor dimension only while no later mesh dimension shards that tensor dimension. The first pass goes from
 * the last mesh dimension to the first. It takes each to its target, or to replicated if an earlier mesh dimension has
 * yet to change its sharding. The second pass goes forward, and makes the remaining shards.
 */
public final class RedistributionPlanner {
    private final int[] meshShape;
    private final List<Placement> current;
    private final List<Placement> target;
    private final List<PlacementChange> steps = new ArrayList<>();

    private RedistributionPlanner(int[] meshShape, List<Placement> from, List<Placement> to) {
        this.meshShape = meshShape;
        this.current = new ArrayList<>(from);
        this.target = to;
    }

    /** Whether one mesh dimension can change between these placements. */
    public static boolean canChange(Placement from, Placement to) {
        return !(to instanceof Partial) || from instanceof Replicate || from.equals(to);
    }

    public static List<PlacementChange> between(int[] meshShape, List<Placement> from, List<Placement> to) {
        return new RedistributionPlanner(meshShape, from, to).plan();
    }

    private List<PlacementChange> plan() {
        // A mesh dimension of size 1 does not split the tensor, so it can change at any time.
        for (int dim = 0; dim < meshShape.length; dim++) {
            if (meshShape[dim] == 1) change(dim, target.get(dim));
        }
        if (isSharded()) {
            for (int dim = meshShape.length - 1; dim >= 0; dim--) {
                change(dim, mustReplicateFirst(dim) ? Placement.replicate() : target.get(dim));
            }
        }
        for (int dim = 0; dim < meshShape.length; dim++) change(dim, target.get(dim));
        return List.copyOf(steps);
    }

    private boolean isSharded() {
        for (int dim = 0; dim < meshShape.length; dim++) {
            if (meshShape[dim] > 1 && current.get(dim) instanceof Shard) return true;
        }
        return false;
    }

    /**
     * Whether an earlier mesh dimension has yet to start or stop sharding the tensor dimension that this one is to
     * shard.
     */
    private boolean mustReplicateFirst(int dim) {
        if (meshShape[dim] == 1 || !(target.get(dim) instanceof Shard shard)) return false;
        for (int earlier = 0; earlier < dim; earlier++) {
            if (shard.equals(current.get(earlier)) != shard.equals(target.get(earlier))) return true;
        }
        return false;
    }

    /** Adds a step, and moves it ahead of the earlier steps that it commutes with, where that sends less data. */
    private void change(int dim, Placement to) {
        var step = new PlacementChange(dim, current.set(dim, to), to);
        if (step.from().equals(to)) return;
        steps.add(step);
        for (int at = steps.size() - 1; at > 0; at--) {
            PlacementChange before = steps.get(at - 1);
            if (step.kind().compareTo(before.kind()) >= 0 || !step.commutesWith(before)) break;
            Collections.swap(steps, at, at - 1);
        }
    }
}
