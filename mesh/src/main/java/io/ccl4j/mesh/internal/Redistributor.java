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
import java.util.stream.IntStream;

/** Takes one rank's piece of a tensor to other placements, with at most one collective for each step. */
public final class Redistributor {
    private final WorkingTensor piece;
    private final DeviceMesh mesh;
    private final long[] globalShape;
    private final List<Placement> placements;

    public Redistributor(WorkingTensor piece, DeviceMesh mesh, long[] globalShape, List<Placement> placements) {
        this.piece = piece;
        this.mesh = mesh;
        this.globalShape = globalShape;
        this.placements = new ArrayList<>(placements);
    }

    public void moveTo(List<Placement> target) {
        for (PlacementChange step : RedistributionPlanner.between(mesh.shape(), placements, target)) {
            placements.set(step.meshDim(), step.to());
            ProcessGroup group = mesh.group(step.meshDim());
            if (group.size() == 1) continue;
            switch (step.from()) {
                case Replicate _ -> fromReplicated(group, step.to());
                case Shard(int dim) -> fromShards(group, dim, step.to());
                case Partial(ReduceOp op) -> fromPartial(group, op, step.to());
            }
        }
    }

    /**
     * Like {@link #moveTo}, from replicated placements, when the mesh's first rank alone has the values. They spread along
     * one mesh dimension after another, and groups that they have not reached yet sit a dimension out.
     */
    public void spreadTo(List<Placement> target) {
        int[] coordinates = mesh.coordinates();
        for (int meshDim = 0; meshDim < coordinates.length; meshDim++) {
            if (target.get(meshDim) instanceof Shard shard) placements.set(meshDim, shard);
            ProcessGroup group = mesh.group(meshDim);
            boolean reached =
                    Arrays.stream(coordinates, meshDim + 1, coordinates.length).allMatch(index -> index == 0);
            if (reached && group.size() > 1) fromRoot(group, placements.get(meshDim));
        }
        moveTo(target);
    }

    private void fromRoot(ProcessGroup group, Placement to) {
        boolean root = group.rank() == 0;
        if (to instanceof Shard(int dim)) {
            List<Tensor> parts = root ? chunks(piece.readable(), dim, group) : List.of();
            piece.replace(localShape(), out -> group.scatter(out, parts, 0));
        } else if (root) {
            group.broadcast(piece.readable(), 0);
        } else {
            piece.replace(localShape(), out -> group.broadcast(out, 0));
        }
    }

    private void fromReplicated(ProcessGroup group, Placement to) {
        if (to instanceof Shard(int dim)) {
            piece.narrow(dim, Chunk.of(piece.current().shape()[dim], group.size(), group.rank()));
        } else if (to instanceof Partial(ReduceOp op) && group.rank() > 0) {
            // The first rank keeps the values and the others add nothing, which unlike a division is exact.
            switch (op.kind()) {
                case SUM, PREMUL_SUM, BXOR -> piece.replace(localShape(), out -> out.fill(0));
                case PRODUCT -> piece.replace(localShape(), out -> out.fill(1));
                case AVG, MIN, MAX, BAND, BOR -> {}
            }
        }
    }

    private void fromShards(ProcessGroup group, int dim, Placement to) {
        Tensor in = piece.readable();
        piece.replace(localShape(), out -> {
            if (to instanceof Shard(int next)) group.allToAll(chunks(out, dim, group), chunks(in, next, group));
            else if (isEvenRows(out, dim, group)) group.allGather(out, in);
            else group.allGather(chunks(out, dim, group), in);
        });
    }

    private void fromPartial(ProcessGroup group, ReduceOp op, Placement to) {
        if (to instanceof Shard(int dim)) {
            Tensor in = piece.readable();
            piece.replace(localShape(), out -> {
                if (isEvenRows(in, dim, group)) group.reduceScatter(out, in, op);
                else group.reduceScatter(out, chunks(in, dim, group), op);
            });
        } else {
            group.allReduce(piece.writable(), op);
        }
    }

    private long[] localShape() {
        return LocalSlice.of(globalShape, mesh.shape(), mesh.rank(), placements).shape();
    }

    /** Whether a collective can take the tensor whole, which spares a device the copy that joins a list. */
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
