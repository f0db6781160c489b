package io.ccl4j.internal.call;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.call.Collective.Kind;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.internal.tensor.View;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;

/** Checks the shapes and ranks of one rank's collectives, and brings each into the common form. */
public record Collectives(Caller caller) {
    public Collective broadcast(View tensor, int root) {
        Side side = Side.of(tensor);
        return isRoot(root)
                ? moving(Kind.BROADCAST, tensor, Side.none(1), side, root)
                : moving(Kind.BROADCAST, tensor, side, Side.none(1), root);
    }

    public Collective allReduce(List<View> tensors, ReduceOp op) {
        if (tensors.isEmpty()) throw new IllegalArgumentException("the list of tensors is empty");
        Side side = tensors.size() == 1 ? Side.of(tensors.getFirst()) : Side.of(tensors);
        return reducing(Kind.ALL_REDUCE, tensors.getFirst().dtype(), side, side, 0, op);
    }

    public Collective reduce(View tensor, int root, ReduceOp op) {
        Side side = Side.of(tensor);
        return reducing(Kind.REDUCE, tensor.dtype(), isRoot(root) ? side : Side.none(1), side, root, op);
    }

    public Collective allGather(Side out, View in) {
        return moving(Kind.ALL_GATHER, in, withOwnPart(out, in), Side.of(in), 0);
    }

    public Collective reduceScatter(View out, Side in, ReduceOp op) {
        return reducing(Kind.REDUCE_SCATTER, out.dtype(), Side.of(out), withOwnPart(in, out), 0, op);
    }

    /** Only the root looks at {@code out}. */
    public Collective gather(Supplier<Side> out, View in, int root) {
        return moving(Kind.GATHER, in, onRoot(out, in, root), Side.only(root, caller.size(), in), root);
    }

    public Collective scatter(View out, Supplier<Side> in, int root) {
        Side parts = onRoot(in, out, root);
        return moving(Kind.SCATTER, out, Side.only(root, caller.size(), out), parts, root);
    }

    public Collective allToAll(Side out, Side in) {
        checkOwnPart(out.counts()[caller.rank()], in.counts()[caller.rank()]);
        return moving(Kind.ALL_TO_ALL, in.tensors().getFirst(), out, in, 0);
    }

    /** A tensor for each rank. */
    public Side perRank(List<View> tensors) {
        if (tensors.size() != caller.size()) {
            throw new IllegalArgumentException(
                    "the list needs a tensor for each of the " + caller.size() + " ranks, but has " + tensors.size());
        }
        return Side.of(tensors);
    }

    /** One tensor that has a part like {@code part} for each rank. */
    public Side perRank(View whole, View part) {
        int size = caller.size();
        long[] shape = whole.shape();
        long[] each = part.shape();
        boolean flat = shape.length <= 1 || each.length <= 1;
        boolean stacked = !flat && shape[0] == size && Arrays.equals(shape, 1, shape.length, each, 0, each.length);
        boolean concatenated = !flat && Arrays.equals(shape, 1, shape.length, each, 1, each.length);
        if (whole.numel() % size != 0 || whole.numel() / size != part.numel() || !(flat || stacked || concatenated)) {
            throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " is not " + size + " times "
                    + Arrays.toString(each) + ", concatenated or stacked on dimension 0");
        }
        long[] counts = new long[size];
        Arrays.fill(counts, part.numel());
        return new Side(List.of(whole), counts);
    }

    /** One tensor that is cut along dimension 0, evenly if there are no splits. */
    public Side split(View whole, long[] splits) {
        int size = caller.size();
        long rows = whole.shape().length == 0 ? 1 : whole.shape()[0];
        long[] counts = splits.length == 0 ? new long[size] : splits.clone();
        if (splits.length == 0) Arrays.fill(counts, rows / size);
        long left = rows;
        for (long count : counts) left = count < 0 || left < 0 ? -1 : left - count;
        if (counts.length != size || left != 0) {
            throw new IllegalArgumentException("the " + rows + " rows of shape " + Arrays.toString(whole.shape())
                    + " cannot be split among " + size + " ranks "
                    + (splits.length == 0 ? "evenly" : "as " + Arrays.toString(splits)));
        }
        long rowSize = rows == 0 ? 0 : whole.numel() / rows;
        Arrays.setAll(counts, rank -> counts[rank] * rowSize);
        return new Side(List.of(whole), counts);
    }

    private boolean isRoot(int root) {
        caller.checkRank("root", root);
        return root == caller.rank();
    }

    private Side onRoot(Supplier<Side> parts, View own, int root) {
        return isRoot(root) ? withOwnPart(parts.get(), own) : Side.none(caller.size());
    }

    private Side withOwnPart(Side parts, View own) {
        checkOwnPart(parts.counts()[caller.rank()], own.numel());
        return parts;
    }

    private void checkOwnPart(long one, long other) {
        if (one != other) {
            throw new IllegalArgumentException("rank " + caller.rank() + "'s own part has " + one
                    + " elements on one side of the call and " + other + " on the other");
        }
    }

    private static Collective moving(Kind kind, View typed, Side out, Side in, int root) {
        return new Collective(kind, typed.dtype(), out, in, root, ReduceOp.SUM);
    }

    private static Collective reducing(Kind kind, DType type, Side out, Side in, int root, ReduceOp op) {
        var _ = Reducers.of(type, op); // refuses a reduction that means nothing for the type
        return new Collective(kind, type, out, in, root, op);
    }
}
