package io.ccl4j.mesh.internal;

import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.Placement.Partial;
import io.ccl4j.mesh.Placement.Replicate;
import io.ccl4j.mesh.Placement.Shard;

/** A change of the placement on one mesh dimension. Only a replicated tensor can become partial. */
public record PlacementChange(int meshDim, Placement from, Placement to) {
    /**
     * The kinds are listed in the order that sends the least data: those that shrink the local tensor come before those
     * that grow it.
     */
    public enum Kind {
        SLICE,
        REDUCE_SCATTER,
        ALL_REDUCE,
        ALL_TO_ALL,
        ALL_GATHER,
        MAKE_PARTIAL
    }

    public Kind kind() {
        boolean toShard = to instanceof Shard;
        return switch (from) {
            case Replicate _ -> toShard ? Kind.SLICE : Kind.MAKE_PARTIAL;
            case Partial _ -> toShard ? Kind.REDUCE_SCATTER : Kind.ALL_REDUCE;
            case Shard _ -> toShard ? Kind.ALL_TO_ALL : Kind.ALL_GATHER;
        };
    }

    /** Whether the change needs no communication, whatever the size of the mesh. */
    public boolean isLocal() {
        return from instanceof Replicate;
    }

    /** Whether the two changes give the same result in either order. */
    boolean commutesWith(PlacementChange other) {
        return meshDim != other.meshDim && !other.involvesShard(from) && !other.involvesShard(to);
    }

    private boolean involvesShard(Placement placement) {
        return placement instanceof Shard && (placement.equals(from) || placement.equals(to));
    }
}
