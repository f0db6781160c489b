package io.ccl4j.internal.dispatch.device;

import io.ccl4j.DType;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.dispatch.device.lowering.ChunkedReductions;
import io.ccl4j.internal.dispatch.device.lowering.DataCollectives;
import io.ccl4j.internal.dispatch.device.lowering.ReductionPlan;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.internal.protocol.Collective.Kind;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Primitive;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A collective on a device, and which of the vendor's calls each kind becomes. */
final class DeviceCollective extends GroupCall {
    private final CollectiveCall call;
    private final int rank;
    private final int size;

    // What the vendor is given: the operands themselves, or dense copies.
    private List<View> out = List.of();
    private List<View> in = List.of();
    private @Nullable Staging staging;
    private boolean isDirect;

    DeviceCollective(DeviceDispatcher dispatcher, CollectiveCall call) {
        super(dispatcher, call);
        this.call = call;
        rank = control.members().rank();
        size = control.members().size();
    }

    @Override
    boolean needsDevice() {
        return !call.isEmpty();
    }

    @Override
    void onSubmitted() {
        isDirect = isDirect();
        if (isDirect || !call.kind().reduces() || call.isEmpty()) return;
        List<View> inputs = call.in().tensors();
        for (int i = 0; i < inputs.size(); i++) {
            DType type = inputs.get(i).dtype();
            if (!isNativeReduction(type) && plan(type) == null) call.setReducesOnHost(type);
        }
    }

    /**
     * A vendor chooses its algorithm, and so its links, by the size too. Only an equal call is sure to need no more.
     */
    @Override
    long connectionKey() {
        return isDirect ? call.hash() | Long.MIN_VALUE : NOT_DIRECT;
    }

    /** A reduce needs scratch off the root, and a vendor may wait for its stream inside every all-to-all. */
    private boolean isDirect() {
        if (Staging.isNeeded(call)) return false;
        return switch (call.kind()) {
            case BROADCAST -> dispatcher.factory.has(Primitive.BROADCAST);
            case ALL_REDUCE -> isNativeReduction(call.type());
            case ALL_GATHER -> size > 1 && DataCollectives.isEven(call.out().counts());
            case REDUCE_SCATTER ->
                size > 1
                        && isNativeReduction(call.type())
                        && DataCollectives.isEven(call.in().counts());
            case REDUCE, GATHER, SCATTER, ALL_TO_ALL, BARRIER -> false;
        };
    }

    @Override
    void stage() {
        out = call.out().tensors();
        in = call.in().tensors();
        if (isDirect) return;
        if (Staging.isNeeded(call)) {
            staging = new Staging(call.memory());
            Staging.DenseOperands dense = staging.stage(call, true);
            out = dense.out();
            in = dense.in();
            work.reserveForCopies(staging.largestBytes());
        }
        if (call.hasSplits() || !DataCollectives.isEven(call.out().counts())) DataCollectives.reserveScratch(work);
        if (size > 1) DataCollectives.reserveForLacking(work, dispatcher.factory, call);
        if (!call.kind().reduces()) return;
        for (int i = 0; i < in.size(); i++) reserveForReduction(in.get(i).dtype());
    }

    private void reserveForReduction(DType type) {
        if (call.kind() == Kind.ALL_REDUCE && isNativeReduction(type)) return;
        ChunkedReductions.reserveScratch(work, call, plan(type), rank, size);
    }

    @Override
    @Nullable
    CallFingerprint fingerprint() {
        return call.isChecked() ? call : null;
    }

    @Override
    void enqueue(Communicator communicator) {
        if (staging != null) staging.pack(work::copy);
        if (call.kind() == Kind.ALL_REDUCE) {
            for (int i = 0; i < in.size(); i++) allReduce(communicator, StreamWork.buffer(in.get(i)));
        } else {
            enqueueLowered(
                    new DataCollectives(communicator, dispatcher.factory, work, rank, size), buffer(out), buffer(in));
        }
        if (staging != null) staging.unpack(work::copy);
    }

    /** Reduces the tensors of one type. */
    private void allReduce(Communicator communicator, Buffer values) {
        if (values.count() == 0) return;
        if (isDirect || isNativeReduction(values.type())) communicator.allReduce(values, values, call.op(), work);
        else enqueueLowered(new DataCollectives(communicator, dispatcher.factory, work, rank, size), values, values);
    }

    private void enqueueLowered(DataCollectives data, Buffer to, Buffer from) {
        switch (call.kind()) {
            case BROADCAST -> data.broadcast(call.root() == rank ? from : to, call.root());
            case ALL_GATHER -> data.allGather(to, call.out().counts(), from);
            case GATHER, SCATTER, ALL_TO_ALL -> {
                if (!data.tryEvenCall(call, to, from))
                    data.exchange(to, call.out().counts(), from, call.in().counts());
            }
            case ALL_REDUCE -> reductions(data, from.type()).allReduce(from);
            case REDUCE -> reductions(data, from.type()).reduce(to, from, call.root());
            case REDUCE_SCATTER ->
                reductions(data, from.type()).reduceScatter(to, from, call.in().counts());
            case BARRIER -> {}
        }
    }

    @Override
    void forgetTensors() {
        out = List.of();
        in = List.of();
        staging = null;
    }

    private Buffer buffer(List<View> operand) {
        return operand.isEmpty() ? new Buffer(0, 0, call.type()) : StreamWork.buffer(operand.get(0));
    }

    private boolean isNativeReduction(DType type) {
        return ReductionPlan.isNative(type, call.op(), driver, size == 1);
    }

    private @Nullable ReductionPlan plan(DType type) {
        return ReductionPlan.of(type, call.op(), driver, size == 1);
    }

    private ChunkedReductions reductions(DataCollectives data, DType type) {
        return ChunkedReductions.of(data, plan(type), call.op());
    }
}
