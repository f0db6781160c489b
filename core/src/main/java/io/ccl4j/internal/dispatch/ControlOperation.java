package io.ccl4j.internal.dispatch;

import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.util.List;

/** Runs a control call at once, without waiting for the group's other operations or for the device. */
public class ControlOperation extends Operation<ControlCall> {
    private Task messages = Task.done();

    public ControlOperation(OperationTracker tracker, ControlCall call) {
        super(tracker, call);
    }

    @Override
    protected void start() {
        messages = call.startMessages();
    }

    @Override
    protected Progress advance() {
        return messages.advance();
    }

    @Override
    protected List<Integer> awaited() {
        return messages.awaited();
    }
}
