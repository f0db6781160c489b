package io.ccl4j.internal.dispatch.host;

import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.LinkControlPlane;
import io.ccl4j.internal.dispatch.CollectiveSequencer;
import io.ccl4j.internal.dispatch.ControlOperation;
import io.ccl4j.internal.dispatch.Dispatcher;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.spi.HostCommunicator;
import io.ccl4j.spi.Task;
import java.util.concurrent.atomic.AtomicInteger;

/** Carries out a group's calls on a host backend. */
public final class HostDispatcher implements Dispatcher {
    final OperationTracker tracker;
    final LinkControlPlane control;
    final HostCommunicator communicator;
    final CollectiveSequencer sequencer = new CollectiveSequencer();
    final TinyAllReduce tinyAllReduce;
    final MappedReduction mappedReduction;

    /** Numbers this rank's tensor lists. */
    final AtomicInteger tensorLists = new AtomicInteger();

    /** With {@code mapsReductions}, which is equal on all ranks, large reductions bypass the communicator if they can. */
    public HostDispatcher(
            OperationTracker tracker, LinkControlPlane control, HostCommunicator communicator, boolean mapsReductions) {
        this.tracker = tracker;
        this.control = control;
        this.communicator = communicator;
        tinyAllReduce = new TinyAllReduce(control);
        mappedReduction = new MappedReduction(control, control.loans(), mapsReductions);
    }

    @Override
    public Operation<TransferCall> operationFor(TransferCall call) {
        return new HostTransfer(this, call);
    }

    @Override
    public Operation<CollectiveCall> operationFor(CollectiveCall call) {
        return new HostCollective(this, call);
    }

    @Override
    public Operation<TensorListCall> operationFor(TensorListCall call) {
        return new HostTensorList(this, call);
    }

    @Override
    public Operation<ControlCall> operationFor(ControlCall call) {
        if (!call.isCollective()) return new ControlOperation(tracker, call);
        return new HostOperation<>(this, call) {
            @Override
            Task post() {
                return call.startMessages();
            }
        };
    }

    @Override
    public long reservedBytes() {
        return communicator.reservedBytes();
    }

    @Override
    public void close() {
        mappedReduction.close();
        communicator.close();
    }
}
