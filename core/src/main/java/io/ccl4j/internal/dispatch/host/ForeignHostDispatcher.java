package io.ccl4j.internal.dispatch.host;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.ForeignControlPlane;
import io.ccl4j.internal.dispatch.CollectiveSequencer;
import io.ccl4j.internal.dispatch.ForeignDispatcher;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.protocol.HostGroup;
import io.ccl4j.internal.tensor.Block;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Carries out a group's calls on the host, with peers that are not ccl4j's. */
public final class ForeignHostDispatcher extends ForeignDispatcher {
    private final HostGroup peers;
    private final CollectiveSequencer sequencer = new CollectiveSequencer();

    public ForeignHostDispatcher(OperationTracker tracker, ForeignControlPlane control, HostGroup peers) {
        super(tracker, control);
        this.peers = peers;
    }

    @Override
    public Operation<TransferCall> operationFor(TransferCall call) {
        return new Transfers(call);
    }

    @Override
    protected Operation<CollectiveCall> collective(CollectiveCall call) {
        return new Posted<>(call) {
            @Override
            Task post() {
                return postStaged(call);
            }
        };
    }

    @Override
    public Operation<ControlCall> operationFor(ControlCall call) {
        if (!call.name().equals("monitoredBarrier")) throw refuse(call);
        return new Posted<>(call) {
            @Override
            Task post() {
                return peers.monitoredBarrier();
            }
        };
    }

    @Override
    public long reservedBytes() {
        return 0;
    }

    @Override
    public void close() {}

    private Task postStaged(CollectiveCall call) {
        var staging = new Staging(call.memory());
        Staging.DenseOperands dense = staging.stage(call, true);
        staging.pack(Copies::copy);
        return peers.start(describe(call), bytes(dense.out()), bytes(dense.in()), size -> scratch(call, size))
                .thenRun(() -> staging.unpack(Copies::copy));
    }

    private static MemorySegment bytes(List<View> operand) {
        return operand.isEmpty() ? MemorySegment.NULL : operand.getFirst().sharedSegment();
    }

    private static MemorySegment scratch(Call call, long bytes) {
        return call.memory()
                .allocate(HostMemory.INSTANCE, DType.UINT8, new long[] {bytes}, Format.ND)
                .segment();
    }

    /** It posts its messages, a collective once its turn has come, and then polls them. */
    private abstract class Posted<C extends Call> extends Operation<C> {

        private @Nullable Task messages;

        Posted(C call) {
            super(ForeignHostDispatcher.this.tracker, call);
        }

        abstract Task post();

        @Override
        protected void start() {
            if (!call.isCollective() || sequencer.tryBegin(this, sequence())) messages = post();
        }

        @Override
        protected Progress advance() {
            if (messages == null) start();
            return messages == null ? sequencer.helpRunning() : messages.advance();
        }

        @Override
        protected List<Integer> awaited() {
            return messages == null ? List.of() : messages.awaited();
        }

        @Override
        protected String advice() {
            return peers.advice();
        }

        @Override
        protected List<Block> release(boolean failed) {
            if (call.isCollective()) sequencer.end(sequence(), failed);
            messages = null;
            return super.release(failed);
        }
    }

    private final class Transfers extends Posted<TransferCall> {
        private final List<HostGroup.Message> posted = new ArrayList<>();

        Transfers(TransferCall call) {
            super(call);
        }

        @Override
        Task post() {
            var staging = new Staging(call.memory());
            List<View> dense = call.transfers().stream().map(staging::stage).toList();
            staging.pack(Copies::copy);
            for (int i = 0; i < dense.size(); i++) {
                Transfer transfer = call.transfers().get(i);
                MemorySegment bytes = dense.get(i).sharedSegment();
                posted.add(
                        transfer.isSend()
                                ? peers.send(bytes, transfer.peer(), transfer.tag())
                                : peers.recv(bytes, transfer.view().dtype(), transfer.peer(), transfer.tag()));
            }
            return Task.all(posted).thenRun(() -> {
                staging.unpack(Copies::copy);
                if (posted.isEmpty() || !call.transfers().getFirst().isFromAny()) return;
                HostGroup.Offer taken = posted.getFirst().matched();
                call.transfers().getFirst().resolve(taken.source(), taken.tag());
            });
        }

        /** The peer hears of a send at once, and of a receive only when it has met its send. */
        @Override
        protected boolean isCancellable() {
            return call.isCancellable()
                    && call.transfers().size() == 1
                    && !call.transfers().getFirst().isSend();
        }

        @Override
        protected boolean tryTakeBack() {
            return !posted.isEmpty() && posted.getFirst().cancel();
        }

        @Override
        protected List<Block> release(boolean failed) {
            posted.clear();
            return super.release(failed);
        }
    }
}
