package io.ccl4j.internal.dispatch.host;

import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.protocol.Collective.Kind;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.HostCommunicator;
import io.ccl4j.spi.Reducer;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A collective on the host. Every part is signed with the call's fingerprint, and no other call receives it. So the
 * data need not wait for the ranks to agree, and the fingerprint check runs beside it.
 */
final class HostCollective extends HostOperation<CollectiveCall> {
    HostCollective(HostDispatcher host, CollectiveCall call) {
        super(host, call);
    }

    @Override
    Task post() {
        if (host.tinyAllReduce.takes(call)) return host.tinyAllReduce.start(call);
        // A mapped reduction begins with a check of its own.
        boolean mapped = host.mappedReduction.takes(call, call.bytes());
        Task check = call.isChecked() && !mapped ? host.control.compare(call, ControlPlane.ALL) : Task.done();
        if (call.isEmpty()) return check;
        host.control.links().beginCollective(call.hash());
        if (!Staging.isNeeded(call))
            return post(check, mapped, call.out().tensors(), call.in().tensors());
        var staging = new Staging(call.memory());
        Staging.DenseOperands dense = staging.stage(call, false);
        staging.pack(Copies::copy);
        return post(check, mapped, dense.out(), dense.in()).thenRun(() -> staging.unpack(Copies::copy));
    }

    private Task post(Task check, boolean mapped, List<View> out, List<View> in) {
        if (!mapped) return new DataBesideCheck(check, postToBackend(out, in));
        if (call.isChecked()) return reduceMapped(out, in);
        return Task.pipeline(2, 1, step -> step == 0 ? meetInBackend() : reduceMapped(out, in));
    }

    /** With checks off, a rank in another call sends only data. This meets that data, and so finds the mismatch. */
    private Task meetInBackend() {
        return host.communicator.allReduce(MemorySegment.ofArray(new byte[1]), Reducers.of(DType.INT8, ReduceOp.MAX));
    }

    private Task reduceMapped(List<View> out, List<View> in) {
        if (call.kind() == Kind.ALL_REDUCE && in.size() > 1)
            return Task.pipeline(in.size(), 1, i -> allReduce(in, (int) i));
        MemorySegment input = in.size() == 1 ? in.getFirst().sharedSegment() : MemorySegment.NULL;
        MemorySegment output = out.isEmpty() ? input : out.getFirst().sharedSegment();
        return host.mappedReduction.start(call, call.type(), input, output, () -> postToBackend(out, in));
    }

    /** The first tensor of a list is offered even if it is small, since that compares the call. */
    private Task allReduce(List<View> tensors, int index) {
        MemorySegment tensor = tensors.get(index).sharedSegment();
        Supplier<Task> backend = () -> allReduceInBackend(tensors.get(index));
        boolean offered = index == 0 || host.mappedReduction.takes(call, tensor.byteSize());
        return offered
                ? host.mappedReduction.start(call, tensors.get(index).dtype(), tensor, tensor, backend)
                : backend.get();
    }

    private Task allReduceInBackend(View tensor) {
        return host.communicator.allReduce(tensor.sharedSegment(), Reducers.of(tensor.dtype(), call.op()));
    }

    private Task postToBackend(List<View> denseOut, List<View> denseIn) {
        HostCommunicator communicator = host.communicator;
        List<MemorySegment> in = call.in().hostParts(denseIn);
        List<MemorySegment> out = call.isInPlace() ? in : call.out().hostParts(denseOut);
        Reducer reducer = Reducers.of(call.type(), call.op());
        return switch (call.kind()) {
            case BROADCAST -> communicator.broadcast((denseIn.isEmpty() ? out : in).getFirst(), call.root());
            case ALL_REDUCE -> Task.pipeline(in.size(), 1, i -> allReduceInBackend(denseIn.get((int) i)));
            case REDUCE -> communicator.reduce(in.getFirst(), reducer, call.root());
            case ALL_GATHER -> communicator.allGather(out, in.getFirst());
            case REDUCE_SCATTER -> communicator.reduceScatter(out.getFirst(), in, reducer);
            case GATHER, SCATTER, ALL_TO_ALL -> communicator.allToAll(out, in);
            case BARRIER -> Task.done();
        };
    }

    /** When the data meets a mismatch, this waits for the check, which can say how the calls differ. */
    private static final class DataBesideCheck implements Task {
        private final Task check;
        private final Task data;
        private boolean agreed;
        private boolean arrived;
        private @Nullable MismatchException mismatch;

        DataBesideCheck(Task check, Task data) {
            this.check = check;
            this.data = data;
        }

        @Override
        public Progress advance() {
            Progress checking = agreed ? Progress.IDLE : check.advance();
            agreed |= checking == Progress.DONE;
            Progress moving = Progress.IDLE;
            try {
                if (!arrived && mismatch == null) moving = data.advance();
            } catch (MismatchException e) {
                mismatch = e;
            }
            arrived |= moving == Progress.DONE;
            if (agreed && mismatch != null) throw mismatch;
            if (agreed && arrived) return Progress.DONE;
            return checking == Progress.IDLE && moving == Progress.IDLE ? Progress.IDLE : Progress.MOVED;
        }

        @Override
        public List<Integer> awaited() {
            return (agreed ? data : check).awaited();
        }
    }
}
