package io.ccl4j.internal.dispatch.host;

import io.ccl4j.MismatchException;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.spi.HostCommunicator;
import io.ccl4j.spi.Reducer;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.lang.foreign.MemorySegment;
import java.util.List;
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
        Task check = call.isChecked() ? host.control.compare(call, ControlPlane.ALL) : Task.done();
        if (call.isEmpty()) return check;
        host.control.links().beginCollective(call.hash());
        var staging = new Staging(call.memory());
        Staging.DenseOperands dense = staging.stage(call, false);
        staging.pack(Copies::copy);
        return new DataBesideCheck(check, postData(dense)).thenRun(() -> staging.unpack(Copies::copy));
    }

    private Task postData(Staging.DenseOperands dense) {
        HostCommunicator communicator = host.communicator;
        List<MemorySegment> in = call.in().hostParts(dense.in());
        List<MemorySegment> out = call.isInPlace() ? in : call.out().hostParts(dense.out());
        Reducer reducer = Reducers.of(call.type(), call.op());
        return switch (call.kind()) {
            case BROADCAST -> communicator.broadcast((dense.in().isEmpty() ? out : in).getFirst(), call.root());
            case ALL_REDUCE -> Task.pipeline(in.size(), 1, i -> communicator.allReduce(in.get((int) i), reducer));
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
