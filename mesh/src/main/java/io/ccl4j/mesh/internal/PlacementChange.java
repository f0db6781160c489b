package io.ccl4j.mesh.internal;

import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.Placement.Partial;
import io.ccl4j.mesh.Placement.Replicate;
import io.ccl4j.mesh.Placement.Shard;

/** A change of the placement on one mesh dimension. Only a replicated tensor can become partial. */
public record PlacementChange(int meshDim, Placement from, Placement to) {
    /** In the order that moves the least data: what shrinks the local tensor comes before what grows it. */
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

    /** Whether it needs no other rank, on a mesh of any size. */
    public boolean isLocal() {
        return from instanceof Replicate;
    }

    /** Whether the two give the same result in either order. */
    boolean commutesWith(PlacementChange other) {
        return meshDim != other.meshDim && !other.involvesShard(from) && !other.involvesShard(to);
    }

    private boolean involvesShard(Placement placement) {
        return placement instanceof Shard && (placement.equals(from) || placement.equals(to));
    }
}
