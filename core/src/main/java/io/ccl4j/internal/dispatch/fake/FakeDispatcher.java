package io.ccl4j.internal.dispatch.fake;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.Operand;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.dispatch.Dispatcher;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.protocol.Collective.Kind;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task.Progress;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;

/**
 * Runs calls without peers. What would come from a peer is this rank's own input where that fits, and otherwise
 * nothing.
 */
public record FakeDispatcher(OperationTracker tracker) implements Dispatcher {
    @Override
    public Operation<TransferCall> operationFor(TransferCall call) {
        return new Immediate<>(tracker, call, _ -> {});
    }

    @Override
    public Operation<CollectiveCall> operationFor(CollectiveCall call) {
        return new Immediate<>(tracker, call, this::copyOwnInput);
    }

    @Override
    public Operation<TensorListCall> operationFor(TensorListCall call) {
        return new Immediate<>(tracker, call, FakeDispatcher::echo);
    }

    @Override
    public Operation<ControlCall> operationFor(ControlCall call) {
        return new Immediate<>(tracker, call, _ -> {});
    }

    @Override
    public long reservedBytes() {
        return 0;
    }

    @Override
    public void close() {}

    private static void echo(TensorListCall call) {
        if (!call.direction().receives()) return;
        List<Transfer> sends = call.sends();
        List<Transfer> receives =
                call.allocateReceives(ByteBuffer.wrap(call.header(0)).position(Integer.BYTES));
        for (int i = 0; i < receives.size(); i++)
            Copies.copy(receives.get(i).view(), sends.get(i).view());
    }

    private void copyOwnInput(CollectiveCall call) {
        if (call.isInPlace()) return;
        List<View> outputs = denseCopies(call.out(), call.memory());
        List<MemorySegment> in = call.in().hostParts(denseCopies(call.in(), call.memory()));
        List<MemorySegment> out = call.out().hostParts(outputs);
        int rank = tracker.control().members().rank();
        for (int part = 0; part < out.size(); part++) {
            MemorySegment source = in.get(in.size() == 1 ? 0 : call.kind() == Kind.ALL_TO_ALL ? part : rank);
            MemorySegment.copy(
                    source,
                    0,
                    out.get(part),
                    0,
                    Math.min(source.byteSize(), out.get(part).byteSize()));
        }
        for (int i = 0; i < outputs.size(); i++)
            Copies.copy(call.out().tensors().get(i), outputs.get(i));
    }

    private static List<View> denseCopies(Operand operand, MemoryScope scratch) {
        return operand.tensors().stream()
                .map(view -> scratch.copyOf(view.memory(), view))
                .toList();
    }

    /** An operation that has done all its work when it has started. */
    private static final class Immediate<C extends Call> extends Operation<C> {
        private final Consumer<C> work;

        Immediate(OperationTracker tracker, C call, Consumer<C> work) {
            super(tracker, call);
            this.work = work;
        }

        @Override
        protected void start() {
            work.accept(call);
        }

        @Override
        protected Progress advance() {
            return Progress.DONE;
        }

        @Override
        protected List<Integer> awaited() {
            return List.of();
        }
    }
}
