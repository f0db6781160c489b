package io.ccl4j;

import io.ccl4j.internal.call.Parcel;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.group.Group;
import io.ccl4j.internal.group.Options;
import io.ccl4j.internal.op.Mode;
import io.ccl4j.internal.op.Terms;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * The operations of a {@link ProcessGroup}, each of which checks its arguments, starts, and waits for no peer. A group's
 * collectives run in the order of their calls, so one may read what an earlier one writes.
 */
public final class AsyncGroup {
    private final Group group;

    /** In the instance behind the blocking calls, work is done when it is returned. */
    private final Mode mode;

    AsyncGroup(Group group, Mode mode) {
        this.group = group;
        this.mode = mode;
    }

    /** Starts {@link ProcessGroup#send(Tensor, int)}. */
    public Work send(Tensor tensor, int to) {
        return send(tensor, to, 0);
    }

    /** Starts {@link ProcessGroup#send(Tensor, int, int)}. */
    public Work send(Tensor tensor, int to, int tag) {
        return group.submit(List.of(new Transfer(true, tensor.open(), to, tag)), false, mode);
    }

    /** Starts {@link ProcessGroup#send(List, int)}. */
    public Work send(List<Tensor> tensors, int to) {
        return send(tensors, to, 0);
    }

    /** Starts {@link ProcessGroup#send(List, int, int)}. */
    public Work send(List<Tensor> tensors, int to, int tag) {
        return transfer(true, tensors, to, tag);
    }

    /** Starts {@link ProcessGroup#recv(Tensor, int)}. */
    public Work recv(Tensor tensor, int from) {
        return recv(tensor, from, 0);
    }

    /** Starts {@link ProcessGroup#recv(Tensor, int, int)}. */
    public Work recv(Tensor tensor, int from, int tag) {
        return group.submit(List.of(new Transfer(false, tensor.open(), from, tag)), false, mode);
    }

    /** Starts {@link ProcessGroup#recv(List, int)}. */
    public Work recv(List<Tensor> tensors, int from) {
        return recv(tensors, from, 0);
    }

    /** Starts {@link ProcessGroup#recv(List, int, int)}. */
    public Work recv(List<Tensor> tensors, int from, int tag) {
        return transfer(false, tensors, from, tag);
    }

    /** Like {@link ProcessGroup#batch()}. */
    public Batch batch() {
        return new Batch(group, mode);
    }

    /** Starts {@link ProcessGroup#sendTensors(List, int)}. */
    public Work sendTensors(List<Tensor> tensors, int to) {
        return describing(Parcel.Direction.SEND, tensors, to);
    }

    /** Starts {@link ProcessGroup#recvTensors(int)}. */
    public Pending<TensorList> recvTensors(int from) {
        return describing(Parcel.Direction.RECV, List.of(), from);
    }

    /** Starts {@link ProcessGroup#exchangeTensors(List, int)}. */
    public Pending<TensorList> exchangeTensors(List<Tensor> tensors, int peer) {
        return describing(Parcel.Direction.EXCHANGE, tensors, peer);
    }

    /** Starts {@link ProcessGroup#broadcast(Tensor, int)}. */
    public Work broadcast(Tensor tensor, int root) {
        return group.submit(calls -> calls.broadcast(tensor.open(), root), mode);
    }

    /** Starts {@link ProcessGroup#allReduce(Tensor)}. */
    public Work allReduce(Tensor tensor) {
        return allReduce(tensor, ReduceOp.SUM);
    }

    /** Starts {@link ProcessGroup#allReduce(Tensor, ReduceOp)}. */
    public Work allReduce(Tensor tensor, ReduceOp op) {
        return allReduce(List.of(tensor), op);
    }

    /** Starts {@link ProcessGroup#allReduce(List)}. */
    public Work allReduce(List<Tensor> tensors) {
        return allReduce(tensors, ReduceOp.SUM);
    }

    /** Starts {@link ProcessGroup#allReduce(List, ReduceOp)}. */
    public Work allReduce(List<Tensor> tensors, ReduceOp op) {
        return group.submit(calls -> calls.allReduce(open(tensors), op), mode);
    }

    /** Starts {@link ProcessGroup#reduce(Tensor, int)}. */
    public Work reduce(Tensor tensor, int root) {
        return reduce(tensor, root, ReduceOp.SUM);
    }

    /** Starts {@link ProcessGroup#reduce(Tensor, int, ReduceOp)}. */
    public Work reduce(Tensor tensor, int root, ReduceOp op) {
        return group.submit(calls -> calls.reduce(tensor.open(), root, op), mode);
    }

    /** Starts {@link ProcessGroup#allGather(Tensor, Tensor)}. */
    public Work allGather(Tensor out, Tensor in) {
        return group.submit(calls -> calls.allGather(calls.perRank(out.open(), in.open()), in.open()), mode);
    }

    /** Starts {@link ProcessGroup#allGather(List, Tensor)}. */
    public Work allGather(List<Tensor> out, Tensor in) {
        return group.submit(calls -> calls.allGather(calls.perRank(open(out)), in.open()), mode);
    }

    /** Starts {@link ProcessGroup#gather(Tensor, Tensor, int)}. */
    public Work gather(Tensor out, Tensor in, int root) {
        return group.submit(calls -> calls.gather(() -> calls.perRank(out.open(), in.open()), in.open(), root), mode);
    }

    /** Starts {@link ProcessGroup#gather(List, Tensor, int)}. */
    public Work gather(List<Tensor> out, Tensor in, int root) {
        return group.submit(calls -> calls.gather(() -> calls.perRank(open(out)), in.open(), root), mode);
    }

    /** Starts {@link ProcessGroup#scatter(Tensor, Tensor, int)}. */
    public Work scatter(Tensor out, Tensor in, int root) {
        return group.submit(calls -> calls.scatter(out.open(), () -> calls.perRank(in.open(), out.open()), root), mode);
    }

    /** Starts {@link ProcessGroup#scatter(Tensor, List, int)}. */
    public Work scatter(Tensor out, List<Tensor> in, int root) {
        return group.submit(calls -> calls.scatter(out.open(), () -> calls.perRank(open(in)), root), mode);
    }

    /** Starts {@link ProcessGroup#reduceScatter(Tensor, Tensor)}. */
    public Work reduceScatter(Tensor out, Tensor in) {
        return reduceScatter(out, in, ReduceOp.SUM);
    }

    /** Starts {@link ProcessGroup#reduceScatter(Tensor, Tensor, ReduceOp)}. */
    public Work reduceScatter(Tensor out, Tensor in, ReduceOp op) {
        return group.submit(calls -> calls.reduceScatter(out.open(), calls.perRank(in.open(), out.open()), op), mode);
    }

    /** Starts {@link ProcessGroup#reduceScatter(Tensor, List)}. */
    public Work reduceScatter(Tensor out, List<Tensor> in) {
        return reduceScatter(out, in, ReduceOp.SUM);
    }

    /** Starts {@link ProcessGroup#reduceScatter(Tensor, List, ReduceOp)}. */
    public Work reduceScatter(Tensor out, List<Tensor> in, ReduceOp op) {
        return group.submit(calls -> calls.reduceScatter(out.open(), calls.perRank(open(in)), op), mode);
    }

    /** Starts {@link ProcessGroup#allToAll(Tensor, Tensor)}. */
    public Work allToAll(Tensor out, Tensor in) {
        return allToAll(out, in, new long[0], new long[0]);
    }

    /** Starts {@link ProcessGroup#allToAll(Tensor, Tensor, long[], long[])}. */
    public Work allToAll(Tensor out, Tensor in, long[] outSplits, long[] inSplits) {
        return group.submit(
                calls -> calls.allToAll(calls.split(out.open(), outSplits), calls.split(in.open(), inSplits)), mode);
    }

    /** Starts {@link ProcessGroup#allToAll(List, List)}. */
    public Work allToAll(List<Tensor> out, List<Tensor> in) {
        return group.submit(calls -> calls.allToAll(calls.perRank(open(out)), calls.perRank(open(in))), mode);
    }

    /** Starts {@link ProcessGroup#barrier()}. */
    public Work barrier() {
        return group.meet(Terms.of("barrier"), _ -> Task.done(), group.timeout(), mode);
    }

    /** Starts {@link ProcessGroup#monitoredBarrier(Duration)}. */
    public Work monitoredBarrier(Duration limit) {
        return group.meet(Terms.of("monitoredBarrier"), _ -> Task.done(), Options.checkLimit(limit), mode);
    }

    private Pending<TensorList> describing(Parcel.Direction direction, List<Tensor> tensors, int peer) {
        Device device = Device.of(group.memory());
        return group.submit(
                direction,
                open(tensors),
                peer,
                mode,
                views -> TensorList.of(
                        views.stream().map(view -> new Tensor(device, view)).toList()));
    }

    private Work transfer(boolean isSend, List<Tensor> tensors, int peer, int tag) {
        return group.submit(
                open(tensors).stream()
                        .map(view -> new Transfer(isSend, view, peer, tag))
                        .toList(),
                false,
                mode);
    }

    private static List<View> open(List<Tensor> tensors) {
        List<View> views = new ArrayList<>(tensors.size());
        for (Tensor tensor : tensors) views.add(tensor.open());
        return views;
    }
}
