package io.ccl4j.internal.dispatch;

import io.ccl4j.CclException;
import io.ccl4j.internal.call.ArgumentChecks;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.control.ForeignControlPlane;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.protocol.Collective;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.View;
import java.util.Arrays;
import java.util.List;

/** What the dispatchers of a group whose other ranks are not ccl4j's have in common: its making, and the refusals. */
public abstract class ForeignDispatcher implements Dispatcher {
    protected final OperationTracker tracker;
    protected final ForeignControlPlane control;

    protected ForeignDispatcher(OperationTracker tracker, ForeignControlPlane control) {
        this.tracker = tracker;
        this.control = control;
    }

    /** The operation for a collective, which is filled in later and has then passed the protocol's check. */
    protected abstract Operation<CollectiveCall> collective(CollectiveCall call);

    @Override
    public final Operation<CollectiveCall> operationFor(CollectiveCall call) {
        call.restrict(() -> check(call));
        return collective(call);
    }

    @Override
    public final Operation<TensorListCall> operationFor(TensorListCall call) {
        throw refuse(call);
    }

    @Override
    public Operation<ControlCall> operationFor(ControlCall call) {
        throw refuse(call);
    }

    @Override
    public void open(ArgumentChecks checks) {
        String name = control.members().name().equals("world") ? "init" : "newGroup";
        new ControlOperation(tracker, ControlCall.setUp(checks, name, control.peers()::arrive)) {
            @Override
            protected String advice() {
                return control.peers().advice();
            }
        }.run();
    }

    protected final CclException refuse(Call call) {
        Block.freeAll(call.release(true));
        return control.refusal(call.name());
    }

    private void check(CollectiveCall call) {
        if (call.isMixed())
            throw new IllegalArgumentException("beside Python ranks, the tensors of a list need one type");
        control.peers().check(describe(call));
    }

    public static Collective describe(CollectiveCall call) {
        return new Collective(
                call.kind(),
                form(call),
                call.type(),
                call.op(),
                call.root(),
                call.out().counts(),
                call.in().counts());
    }

    private static Collective.Form form(CollectiveCall call) {
        List<View> parts = (call.in().tensors().size() > 1 ? call.in() : call.out()).tensors();
        if (parts.size() <= 1) return call.namesSplits() ? Collective.Form.SPLITS : Collective.Form.TENSOR;
        boolean isEven = parts.stream()
                .allMatch(part -> Arrays.equals(part.shape(), parts.getFirst().shape()));
        return isEven ? Collective.Form.LIST : Collective.Form.UNEVEN_LIST;
    }
}
