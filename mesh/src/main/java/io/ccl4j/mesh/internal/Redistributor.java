package io.ccl4j.mesh.internal;

import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.mesh.DeviceMesh;
import io.ccl4j.mesh.LocalSlice;
import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.Placement.Partial;
import io.ccl4j.mesh.Placement.Replicate;
import io.ccl4j.mesh.Placement.Shard;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Takes one rank's piece of a tensor to other placements, with at most one collective for each step. The steps are
 * planned before the tensor is touched, so that a rank that fails knows which collectives its peers are waiting in.
 */
public final class Redistributor {
    private final DeviceMesh mesh;
    private final long[] globalShape;
    private final PendingCollectives pending;

    /** The placements that the piece has once the steps that have begun are over. */
    private final List<Placement> placements;

    private final List<Consumer<WorkingTensor>> steps = new ArrayList<>();

    private Redistributor(DeviceMesh mesh, long[] globalShape, List<Placement> from, PendingCollectives pending) {
        this.mesh = mesh;
        this.globalShape = globalShape;
        this.placements = new ArrayList<>(from);
        this.pending = pending;
    }

    /** Plans a change of placements, and adds its collectives to {@code pending}. */
    public static Redistributor between(
            DeviceMesh mesh, long[] globalShape, List<Placement> from, List<Placement> to, PendingCollectives pending) {
        var redistributor = new Redistributor(mesh, globalShape, from, pending);
        redistributor.planChanges(from, to);
        return redistributor;
    }

    /**
     * Like {@link #between}, when only the mesh's first rank has the values. They are scattered or broadcast along one
     * mesh dimension after another. A group whose first rank has no values yet skips its collective.
     */
    public static Redistributor fromFirstRank(
            DeviceMesh mesh, long[] globalShape, List<Placement> to, PendingCollectives pending) {
        var redistributor = new Redistributor(mesh, globalShape, Placements.replicated(to.size()), pending);
        List<Placement> spread = to.stream()
                .map(each -> each instanceof Partial ? Placement.replicate() : each)
                .toList();
        redistributor.planSpread(spread);
        redistributor.planChanges(spread, to);
        return redistributor;
    }

    /** Runs the steps. It may be called once. */
    public void run(WorkingTensor piece) {
        for (Consumer<WorkingTensor> step : steps) step.accept(piece);
    }

    private void planSpread(List<Placement> target) {
        int[] coordinates = mesh.coordinates();
        for (int meshDim = 0; meshDim < coordinates.length; meshDim++) {
            Placement to = target.get(meshDim);
            planPlacement(meshDim, to);
            ProcessGroup group = mesh.group(meshDim);
            boolean rootHasValues =
                    Arrays.stream(coordinates, meshDim + 1, coordinates.length).allMatch(index -> index == 0);
            if (!rootHasValues || group.size() == 1) continue;
            pending.add(group);
            steps.add(piece -> fromRoot(piece, group, to));
        }
    }

    private void planChanges(List<Placement> from, List<Placement> to) {
        for (PlacementChange change : RedistributionPlanner.between(mesh.shape(), from, to)) {
            planPlacement(change.meshDim(), change.to());
            ProcessGroup group = mesh.group(change.meshDim());
            if (group.size() == 1) continue;
            if (!change.isLocal()) pending.add(group);
            steps.add(piece -> {
                switch (change.from()) {
                    case Replicate _ -> fromReplicated(piece, group, change.to());
                    case Shard(int dim) -> fromShards(piece, group, dim, change.to());
                    case Partial(ReduceOp op) -> fromPartial(piece, group, op, change.to());
                }
            });
        }
    }

    private void planPlacement(int meshDim, Placement to) {
        steps.add(_ -> placements.set(meshDim, to));
    }

    private void fromRoot(WorkingTensor piece, ProcessGroup group, Placement to) {
        boolean root = group.rank() == 0;
        if (to instanceof Shard(int dim)) {
            List<Tensor> parts = root ? chunks(piece.readable(), dim, group) : List.of();
            piece.replace(localShape(), out -> pending.runNext(() -> group.scatter(out, parts, 0)));
        } else if (root) {
            Tensor in = piece.readable();
            pending.runNext(() -> group.broadcast(in, 0));
        } else {
            piece.replace(localShape(), out -> pending.runNext(() -> group.broadcast(out, 0)));
        }
    }

    private void fromReplicated(WorkingTensor piece, ProcessGroup group, Placement to) {
        if (to instanceof Shard(int dim)) {
            piece.narrow(dim, Chunk.of(piece.current().shape()[dim], group.size(), group.rank()));
        } else if (to instanceof Partial(ReduceOp op) && group.rank() > 0) {
            // The first rank keeps the values, and the others hold the reduction's identity. Unlike dividing the values
            // by the number of ranks, this is exact.
            switch (op.kind()) {
                case SUM, PREMUL_SUM, BXOR -> piece.replace(localShape(), out -> out.fill(0));
                case PRODUCT -> piece.replace(localShape(), out -> out.fill(1));
                case AVG, MIN, MAX, BAND, BOR -> {}
            }
        }
    }

    private void fromShards(WorkingTensor piece, ProcessGroup group, int dim, Placement to) {
        Tensor in = piece.readable();
        piece.replace(
                localShape(),
                out -> pending.runNext(() -> {
                    if (to instanceof Shard(int next)) group.allToAll(chunks(out, dim, group), chunks(in, next, group));
                    else if (isEvenRows(out, dim, group)) group.allGather(out, in);
                    else group.allGather(chunks(out, dim, group), in);
                }));
    }

    private void fromPartial(WorkingTensor piece, ProcessGroup group, ReduceOp op, Placement to) {
        if (to instanceof Shard(int dim)) {
            Tensor in = piece.readable();
            piece.replace(
                    localShape(),
                    out -> pending.runNext(() -> {
                        if (isEvenRows(in, dim, group)) group.reduceScatter(out, in, op);
                        else group.reduceScatter(out, chunks(in, dim, group), op);
                    }));
        } else {
            Tensor inPlace = piece.writable();
            pending.runNext(() -> group.allReduce(inPlace, op));
        }
    }

    private long[] localShape() {
        return LocalSlice.of(globalShape, mesh.shape(), mesh.rank(), placements).shape();
    }

    /**
     * Whether a collective can take the tensor whole. Given a list of chunks, a device would first copy them into one
     * buffer.
     */
    private static boolean isEvenRows(Tensor tensor, int dim, ProcessGroup group) {
        return dim == 0 && tensor.shape()[0] % group.size() == 0;
    }

    private static List<Tensor> chunks(Tensor tensor, int dim, ProcessGroup group) {
        long length = tensor.shape()[dim];
        return IntStream.range(0, group.size())
                .mapToObj(rank -> Chunk.of(length, group.size(), rank))
                .map(chunk -> tensor.narrow(dim, chunk.start(), chunk.length()))
                .toList();
    }
}
