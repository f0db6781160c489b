package io.ccl4j;

import io.ccl4j.internal.call.CallMode;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.Operand;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.group.Group;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.PendingResult;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;

/**
 * The operations of a {@link ProcessGroup}, each of which checks its arguments, starts, and waits for no peer. A
 * group's collectives run in the order of their calls, so one may read what an earlier one writes.
 */
public final class AsyncGroup {
    private final Group group;

    /** The blocking calls of {@link ProcessGroup} run this same code, in a mode that waits before it returns. */
    private final CallMode mode;

    AsyncGroup(Group group, CallMode mode) {
        this.group = group;
        this.mode = mode;
    }

    /**
     * The same calls, with another limit than the group's timeout. For none, pass {@code
     * ChronoUnit.FOREVER.getDuration()}.
     *
     * <p>Work that could be {@linkplain Work#cancel() cancelled} at the limit is, throws {@link CclTimeoutException}, and
     * leaves the group usable. If it has met its partner by then, it may finish within the group's timeout. Any other
     * operation fails the group at the limit.
     */
    public AsyncGroup withTimeout(Duration limit) {
        return new AsyncGroup(group, mode.withLimit(Options.checkLimit(limit)));
    }

    /** Starts {@link ProcessGroup#send(Tensor, int)}. */
    public Work send(Tensor tensor, int to) {
        return send(tensor, to, 0);
    }

    /** Starts {@link ProcessGroup#send(Tensor, int, int)}. */
    public Work send(Tensor tensor, int to, int tag) {
        return transfer(true, tensor.open(), to, tag);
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
        return transfer(false, tensor.open(), from, tag);
    }

    /** Starts {@link ProcessGroup#recv(List, int)}. */
    public Work recv(List<Tensor> tensors, int from) {
        return recv(tensors, from, 0);
    }

    /** Starts {@link ProcessGroup#recv(List, int, int)}. */
    public Work recv(List<Tensor> tensors, int from, int tag) {
        return transfer(false, tensors, from, tag);
    }

    /** Starts {@link ProcessGroup#sendBlocks(Tensor, long[], int)}. */
    public Work sendBlocks(Tensor pool, long[] ids, int to) {
        return sendBlocks(pool, ids, to, 0);
    }

    /** Starts {@link ProcessGroup#sendBlocks(Tensor, long[], int, int)}. */
    public Work sendBlocks(Tensor pool, long[] ids, int to, int tag) {
        return transfer(true, pool.open().blocks(ids, false), to, tag);
    }

    /** Starts {@link ProcessGroup#recvBlocks(Tensor, long[], int)}. */
    public Work recvBlocks(Tensor pool, long[] ids, int from) {
        return recvBlocks(pool, ids, from, 0);
    }

    /** Starts {@link ProcessGroup#recvBlocks(Tensor, long[], int, int)}. */
    public Work recvBlocks(Tensor pool, long[] ids, int from, int tag) {
        return transfer(false, pool.open().blocks(ids, true), from, tag);
    }

    /** Starts {@link ProcessGroup#recvAny(Tensor)}. */
    public Pending<Envelope> recvAny(Tensor tensor) {
        return recvAny(tensor.open(), OptionalInt.empty());
    }

    /** Starts {@link ProcessGroup#recvAny(Tensor, int)}. */
    public Pending<Envelope> recvAny(Tensor tensor, int tag) {
        return recvAny(tensor.open(), OptionalInt.of(tag));
    }

    /** Like {@link ProcessGroup#batch()}. */
    public Batch batch() {
        return new Batch(group, mode);
    }

    /** Starts {@link ProcessGroup#sendTensors(List, int)}. */
    public Work sendTensors(List<Tensor> tensors, int to) {
        return tensorList(TensorListCall.Direction.SEND, tensors, to);
    }

    /** Starts {@link ProcessGroup#recvTensors(int)}. */
    public Pending<TensorList> recvTensors(int from) {
        return tensorList(TensorListCall.Direction.RECV, List.of(), from);
    }

    /** Starts {@link ProcessGroup#exchangeTensors(List, int)}. */
    public Pending<TensorList> exchangeTensors(List<Tensor> tensors, int peer) {
        return tensorList(TensorListCall.Direction.EXCHANGE, tensors, peer);
    }

    /** Starts {@link ProcessGroup#broadcast(Tensor, int)}. */
    public Work broadcast(Tensor tensor, int root) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().broadcast(tensor.operand(), root);
        return operation.run();
    }

    /** Starts {@link ProcessGroup#allReduce(Tensor)}. */
    public Work allReduce(Tensor tensor) {
        return allReduce(tensor, ReduceOp.SUM);
    }

    /** Starts {@link ProcessGroup#allReduce(Tensor, ReduceOp)}. */
    public Work allReduce(Tensor tensor, ReduceOp op) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().allReduce(tensor.operand(), op);
        return operation.run();
    }

    /** Starts {@link ProcessGroup#allReduce(List)}. */
    public Work allReduce(List<Tensor> tensors) {
        return allReduce(tensors, ReduceOp.SUM);
    }

    /** Starts {@link ProcessGroup#allReduce(List, ReduceOp)}. */
    public Work allReduce(List<Tensor> tensors, ReduceOp op) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().allReduce(Operand.of(open(tensors)), op);
        return operation.run();
    }

    /** Starts {@link ProcessGroup#reduce(Tensor, int)}. */
    public Work reduce(Tensor tensor, int root) {
        return reduce(tensor, root, ReduceOp.SUM);
    }

    /** Starts {@link ProcessGroup#reduce(Tensor, int, ReduceOp)}. */
    public Work reduce(Tensor tensor, int root, ReduceOp op) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().reduce(tensor.operand(), root, op);
        return operation.run();
    }

    /** Starts {@link ProcessGroup#allGather(Tensor, Tensor)}. */
    public Work allGather(Tensor out, Tensor in) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().allGather(perRank(out, in), in.operand());
        return operation.run();
    }

    /** Starts {@link ProcessGroup#allGather(List, Tensor)}. */
    public Work allGather(List<Tensor> out, Tensor in) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().allGather(perRank(out), in.operand());
        return operation.run();
    }

    /** Starts {@link ProcessGroup#gather(Tensor, Tensor, int)}. */
    public Work gather(Tensor out, Tensor in, int root) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().gather(isRoot(root) ? perRank(out, in) : nothing(), in.open(), root);
        return operation.run();
    }

    /** Starts {@link ProcessGroup#gather(List, Tensor, int)}. */
    public Work gather(List<Tensor> out, Tensor in, int root) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().gather(isRoot(root) ? perRank(out) : nothing(), in.open(), root);
        return operation.run();
    }

    /** Starts {@link ProcessGroup#scatter(Tensor, Tensor, int)}. */
    public Work scatter(Tensor out, Tensor in, int root) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().scatter(out.open(), isRoot(root) ? perRank(in, out) : nothing(), root);
        return operation.run();
    }

    /** Starts {@link ProcessGroup#scatter(Tensor, List, int)}. */
    public Work scatter(Tensor out, List<Tensor> in, int root) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().scatter(out.open(), isRoot(root) ? perRank(in) : nothing(), root);
        return operation.run();
    }

    /** Starts {@link ProcessGroup#reduceScatter(Tensor, Tensor)}. */
    public Work reduceScatter(Tensor out, Tensor in) {
        return reduceScatter(out, in, ReduceOp.SUM);
    }

    /** Starts {@link ProcessGroup#reduceScatter(Tensor, Tensor, ReduceOp)}. */
    public Work reduceScatter(Tensor out, Tensor in, ReduceOp op) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().reduceScatter(out.operand(), perRank(in, out), op);
        return operation.run();
    }

    /** Starts {@link ProcessGroup#reduceScatter(Tensor, List)}. */
    public Work reduceScatter(Tensor out, List<Tensor> in) {
        return reduceScatter(out, in, ReduceOp.SUM);
    }

    /** Starts {@link ProcessGroup#reduceScatter(Tensor, List, ReduceOp)}. */
    public Work reduceScatter(Tensor out, List<Tensor> in, ReduceOp op) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().reduceScatter(out.operand(), perRank(in), op);
        return operation.run();
    }

    /** Starts {@link ProcessGroup#allToAll(Tensor, Tensor)}. */
    public Work allToAll(Tensor out, Tensor in) {
        return allToAll(out, in, new long[0], new long[0]);
    }

    /** Starts {@link ProcessGroup#allToAll(Tensor, Tensor, long[], long[])}. */
    public Work allToAll(Tensor out, Tensor in, long[] outSplits, long[] inSplits) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().setNamesSplits(outSplits.length > 0 || inSplits.length > 0);
        operation
                .call()
                .allToAll(Operand.split(out.open(), outSplits, size()), Operand.split(in.open(), inSplits, size()));
        return operation.run();
    }

    /** Starts {@link ProcessGroup#allToAll(List, List)}. */
    public Work allToAll(List<Tensor> out, List<Tensor> in) {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().allToAll(perRank(out), perRank(in));
        return operation.run();
    }

    /** Starts {@link ProcessGroup#barrier()}. */
    public Work barrier() {
        Operation<CollectiveCall> operation = group.collective(mode);
        operation.call().barrier();
        return operation.run();
    }

    /** Starts {@link ProcessGroup#monitoredBarrier(Duration)}. */
    public Work monitoredBarrier(Duration limit) {
        return group.hostCollective("monitoredBarrier", Map.of(), Options.checkLimit(limit), mode, Task::done)
                .run();
    }

    private Pending<TensorList> tensorList(TensorListCall.Direction direction, List<Tensor> tensors, int peer) {
        Device device = Device.of(group.checks().memory());
        Operation<TensorListCall> operation = group.tensorList(direction, open(tensors), peer, mode);
        return new PendingResult<>(
                operation.run(),
                () -> TensorList.of(operation.call().received().stream()
                        .map(view -> new Tensor(device, view))
                        .toList()));
    }

    private Pending<Envelope> recvAny(View tensor, OptionalInt tag) {
        Operation<TransferCall> operation = group.transferOnce(mode);
        operation.call().setFromAny(tensor, tag);
        DType type = tensor.dtype();
        long numel = tensor.numel();
        return new PendingResult<>(operation.run(), () -> operation.call().envelope(type, numel));
    }

    private Work transfer(boolean isSend, View tensor, int peer, int tag) {
        Operation<TransferCall> operation = group.transfer(mode);
        operation.call().set(isSend, tensor, peer, tag);
        return operation.run();
    }

    private Work transfer(boolean isSend, List<Tensor> tensors, int peer, int tag) {
        List<Transfer> transfers = open(tensors).stream()
                .map(view -> new Transfer(isSend, view, peer, tag))
                .toList();
        return group.transfers(transfers, false, mode).run();
    }

    /** One tensor that holds a part like {@code part} for each rank. */
    private Operand perRank(Tensor whole, Tensor part) {
        return Operand.perRank(whole.open(), part.open(), size());
    }

    private Operand perRank(List<Tensor> tensors) {
        return Operand.perRank(open(tensors), size());
    }

    private Operand nothing() {
        return Operand.none(size());
    }

    private boolean isRoot(int root) {
        return group.checks().isRoot(root);
    }

    private int size() {
        return group.members().size();
    }

    private static List<View> open(List<Tensor> tensors) {
        List<View> views = new ArrayList<>(tensors.size());
        for (Tensor tensor : tensors) views.add(tensor.open());
        return views;
    }
}
