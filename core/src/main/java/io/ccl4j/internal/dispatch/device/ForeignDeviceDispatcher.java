package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.ArgumentChecks;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.ForeignControlPlane;
import io.ccl4j.internal.dispatch.ForeignDispatcher;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.protocol.DeviceGroup;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Task.Progress;

/**
 * Carries out a group's calls on an accelerator, with peers that are not ccl4j's. Those match nothing on the host, so each
 * call enters the device's queue in the order of submission. The streams and communicators are the usual dispatcher's.
 */
public final class ForeignDeviceDispatcher extends ForeignDispatcher {
    private final DeviceDispatcher own;
    private final DeviceGroup peers;

    public ForeignDeviceDispatcher(DeviceDispatcher own, ForeignControlPlane control, DeviceGroup peers) {
        super(own.tracker, control);
        this.own = own;
        this.peers = peers;
    }

    @Override
    public Operation<TransferCall> operationFor(TransferCall call) {
        try {
            if (call.isBatch()) peers.checkBatch();
        } catch (IllegalArgumentException e) {
            Block.freeAll(call.release(true));
            throw e;
        }
        return new InOrder<>(call, new ForeignCall.Transfers(own, peers, call));
    }

    @Override
    protected Operation<CollectiveCall> collective(CollectiveCall call) {
        boolean isAlone = own.members.size() == 1;
        return new InOrder<>(
                call, isAlone ? new DeviceCollective(own, call) : new ForeignCall.Collective(own, peers, call));
    }

    @Override
    public void open(ArgumentChecks checks) {
        super.open(checks);
        if (peers.connectsAtOnce(own.factory)) connect(checks);
    }

    @Override
    public Communicator communicator(ArgumentChecks checks, String method) {
        tracker.requireUsable();
        if (own.whole.joined().isEmpty()) connect(checks);
        return own.whole.joined().orElseThrow(() -> new IllegalStateException("the group has no communicator"));
    }

    private void connect(ArgumentChecks checks) {
        var call = ControlCall.setUp(checks, DeviceDispatcher.CONNECTING);
        new InOrder<>(call, new ForeignCall.WarmUp(own, peers, call)).run();
    }

    @Override
    public long reservedBytes() {
        return own.reservedBytes();
    }

    @Override
    public long reservedBytes(int peer) {
        return own.reservedBytes(peer);
    }

    @Override
    public void close() {
        own.close();
    }

    private final class InOrder<C extends Call> extends DeviceOperation<C> {
        private final DeviceCall launch;

        InOrder(C call, DeviceCall launch) {
            super(own, call);
            this.launch = launch;
        }

        @Override
        protected void start() {
            begin(false);
            launch.onSubmitted();
            takeTicket();
        }

        @Override
        Progress negotiate() {
            if (!mayEnterQueue()) return Progress.IDLE;
            if (isNeeded()) {
                add(launch, peers.usesPairs(own.factory) ? own.streamFor(launch.partner()) : own.whole);
                queue.append(launch);
            }
            return Progress.DONE;
        }

        /** Even a call without elements makes the communicator, as it does on the other ranks. */
        private boolean isNeeded() {
            if (call instanceof TransferCall messages)
                return !messages.transfers().isEmpty();
            return !(launch instanceof GroupCall alone) || alone.needsDevice();
        }

        @Override
        void closeProposals() {}

        @Override
        protected boolean isCancellable() {
            return false;
        }

        @Override
        protected String advice() {
            return ". Beside Python ranks, a device launches its calls in the order of submission and ignores tags, and a"
                    + " rank that has died or makes another call shows only as a timeout" + peers.advice();
        }
    }
}
