package io.ccl4j.internal.dispatch.mixed;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.format.Format;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.Operand;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Function;

/**
 * The reductions of a mixed group. Each island reduces to its leader, and leaders fold the islands' partial results on
 * the host, in one order. So every rank gets the same bits.
 */
final class MixedReduction {
    private final Steps steps;
    private final Bridge bridge;
    private final Islands islands;
    private final ReduceOp op;
    private final int rank;
    private final int root;
    private final int leader;

    MixedReduction(Steps steps, Bridge bridge, Islands islands, CollectiveCall call, int rank) {
        this.steps = steps;
        this.bridge = bridge;
        this.islands = islands;
        this.rank = rank;
        op = call.op();
        root = call.root();
        leader = islands.leaderOf(rank, root);
    }

    Task allReduce(View tensor) {
        if (tensor.numel() == 0) return Task.done();
        return withPartials(
                        tensor,
                        true,
                        partials -> combine(partials, islands.leaders(root))
                                .then(() -> rank == leader ? store(tensor, partials) : Task.done()))
                .then(() -> steps.inIsland(inner -> inner.broadcast(Operand.of(tensor), islands.within(leader))));
    }

    Task reduce(View tensor) {
        return withPartials(
                tensor,
                rank == root,
                partials -> combine(partials, List.of(root))
                        .then(() -> rank == root ? store(tensor, partials) : Task.done()));
    }

    /** Each rank's part is folded by the leader of its island, which then scatters. {@code split} cuts into the parts. */
    Task reduceScatter(View out, View in, Function<View, List<View>> split) {
        return withPartials(in, false, partials -> {
            List<View> parts = split.apply(partials);
            Task folded = Task.pipeline(
                    parts.size(), 1, i -> combine(parts.get((int) i), List.of(islands.leaderOf((int) i, root))));
            if (partials.dtype() == in.dtype()) return folded.then(() -> scatter(out, parts));
            return folded.then(() -> steps.withScratch(
                    scratch -> rank == leader ? converted(partials, scratch, in.dtype()) : in,
                    results -> scatter(out, split.apply(results))));
        });
    }

    private Task scatter(View out, List<View> parts) {
        List<View> ofIsland = islands.own().stream().map(parts::get).toList();
        Operand from = rank == leader ? Operand.of(ofIsland) : Operand.none(ofIsland.size());
        return steps.inIsland(inner -> inner.scatter(out, from, islands.within(leader)));
    }

    /** Reduces within the island. On its leader, {@code next} is given the result, and elsewhere something of its type. */
    private Task withPartials(View input, boolean mayOverwrite, Function<View, Task> next) {
        DType type = partialType(input.dtype());
        boolean inPlace = type == input.dtype() && (mayOverwrite || rank != leader);
        ReduceOp within = op.kind() == ReduceOp.Kind.AVG ? ReduceOp.SUM : op;
        return steps.withScratch(
                scratch -> inPlace ? input : converted(input, scratch, type),
                partials -> steps.inIsland(inner -> inner.reduce(Operand.of(partials), islands.within(leader), within))
                        .then(() -> next.apply(partials)));
    }

    /** A type in which a partial result loses nothing that the whole result needs. */
    private DType partialType(DType type) {
        boolean averages = op.kind() == ReduceOp.Kind.AVG;
        if (type.isInteger()) return averages && type.byteSize() < Long.BYTES ? DType.INT64 : type;
        if (!type.isFloatingPoint() || op.kind() == ReduceOp.Kind.MIN || op.kind() == ReduceOp.Kind.MAX) return type;
        return type.byteSize() == 1 || (averages && type.byteSize() == 2) ? DType.FLOAT32 : type;
    }

    private Task combine(View partials, List<Integer> targets) {
        if (rank != leader || partials.numel() == 0) return Task.done();
        return bridge.combine(
                partials, islands.leaders(root), targets, (out, inputs) -> fold(partials.dtype(), out, inputs));
    }

    private void fold(DType type, MemorySegment out, List<MemorySegment> inputs) {
        if (op.kind() != ReduceOp.Kind.AVG) {
            Reducers.of(type, op.kind() == ReduceOp.Kind.PREMUL_SUM ? ReduceOp.SUM : op)
                    .fold(out, inputs);
            return;
        }
        // The last step of an average of all ranks adds its input, and divides by their number.
        MemorySegment sum = inputs.getFirst();
        if (inputs.size() > 2) Reducers.of(type, ReduceOp.SUM).fold(sum, inputs.subList(0, inputs.size() - 1));
        Reducers.of(type, op).accumulate(out, sum, inputs.getLast(), islands.size() - 1, islands.size());
    }

    private Task store(View tensor, View results) {
        return results.dtype() == tensor.dtype() ? Task.done() : steps.run(() -> Copies.convert(tensor, results));
    }

    private static View converted(View dense, MemoryScope scratch, DType type) {
        View copy =
                scratch.allocate(dense.memory(), type, dense.shape(), Format.ND).whole();
        if (type == dense.dtype()) Copies.copy(copy, dense);
        else Copies.convert(copy, dense);
        return copy;
    }
}
