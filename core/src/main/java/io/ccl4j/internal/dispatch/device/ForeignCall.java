package io.ccl4j.internal.dispatch.device;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.dispatch.ForeignDispatcher;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.internal.protocol.Collective.Kind;
import io.ccl4j.internal.protocol.DeviceGroup;
import io.ccl4j.internal.protocol.DeviceWork;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Launch;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A call with peers that are not ccl4j's. It stages the tensors, and leaves the vendor's calls to their protocol. */
abstract class ForeignCall extends DeviceCall {
    final DeviceGroup peers;
    private final MemoryScope scratch;
    private @Nullable Staging staging;

    private ForeignCall(DeviceDispatcher dispatcher, DeviceGroup peers, Call call) {
        super(dispatcher, call);
        this.peers = peers;
        scratch = call.memory();
    }

    /** Whether internal formats travel as they are stored. */
    abstract boolean movesStorage();

    abstract void stage(Staging copies);

    abstract void enqueue(DeviceWork steps);

    @Override
    int partner() {
        return ControlPlane.ALL;
    }

    @Override
    final @Nullable CallFingerprint fingerprint() {
        return null;
    }

    /** Any call may wait for a peer that has not reached it. */
    @Override
    final long connectionKey() {
        return NOT_DIRECT;
    }

    @Override
    final void stage() {
        staging = new Staging(scratch, movesStorage());
        stage(staging);
        work.reserveForCopies(staging.largestBytes());
        work.reserveIndex(staging.indexBytes());
    }

    @Override
    final void enqueue(Communicator communicator) {
        Objects.requireNonNull(staging).pack(work::copy);
        enqueue(new Steps(communicator));
        staging.unpack(work::copy);
    }

    @Override
    void forgetTensors() {
        staging = null;
    }

    /** It does not take memory that earlier steps have had, so the host may write to it without waiting for them. */
    final Buffer newScratch(DType type, long count) {
        long[] shape = {Math.max(count, 1)};
        return new Buffer(
                scratch.allocate(dispatcher.device.memory, type, shape, Format.ND)
                        .address(),
                count,
                type);
    }

    /** Vendors refuse a null address, even for no elements. */
    final Buffer buffer(View dense) {
        return dense.numel() > 0 ? StreamWork.buffer(dense) : newScratch(dense.dtype(), 0);
    }

    /** What follows the making of a communicator with its group. */
    static final class WarmUp extends ForeignCall {
        WarmUp(DeviceDispatcher dispatcher, DeviceGroup peers, Call call) {
            super(dispatcher, peers, call);
        }

        @Override
        boolean movesStorage() {
            return false;
        }

        @Override
        void stage(Staging copies) {}

        @Override
        void enqueue(DeviceWork steps) {
            peers.warmUp(steps);
        }
    }

    /** Sends or receives with one peer, or a batch. */
    static final class Transfers extends ForeignCall {
        private final TransferCall call;
        private List<View> dense = List.of();

        Transfers(DeviceDispatcher dispatcher, DeviceGroup peers, TransferCall call) {
            super(dispatcher, peers, call);
            this.call = call;
        }

        @Override
        int partner() {
            return call.isBatch() ? ControlPlane.ALL : call.peer();
        }

        @Override
        boolean movesStorage() {
            return call.isBatch() && peers.batchMovesStorage(dispatcher.factory);
        }

        @Override
        void stage(Staging copies) {
            dense = call.transfers().stream().map(copies::stage).toList();
        }

        @Override
        void enqueue(DeviceWork steps) {
            List<Communicator.Message> messages = new ArrayList<>();
            for (int i = 0; i < dense.size(); i++) {
                var transfer = call.transfers().get(i);
                int peer = call.isBatch() ? transfer.peer() : vendorPeer();
                messages.add(new Communicator.Message(transfer.isSend(), work.asWireType(buffer(dense.get(i))), peer));
            }
            if (call.isBatch()) peers.enqueueBatch(messages, steps);
            else messages.forEach(message -> peers.enqueue(message, steps));
        }

        @Override
        void forgetTensors() {
            dense = List.of();
            super.forgetTensors();
        }
    }

    static final class Collective extends ForeignCall {
        private static final Staging.DenseOperands NONE = new Staging.DenseOperands(List.of(), List.of());

        private final CollectiveCall call;
        private Staging.DenseOperands dense = NONE;

        Collective(DeviceDispatcher dispatcher, DeviceGroup peers, CollectiveCall call) {
            super(dispatcher, peers, call);
            this.call = call;
        }

        @Override
        boolean movesStorage() {
            return peers.movesStorage(ForeignDispatcher.describe(call).kind());
        }

        @Override
        void stage(Staging copies) {
            dense = copies.stage(call, call.kind() != Kind.ALL_REDUCE);
        }

        @Override
        void enqueue(DeviceWork steps) {
            for (int i = 0; i < Math.max(dense.in().size(), 1); i++) {
                peers.enqueue(ForeignDispatcher.describe(call), side(dense.out(), i), side(dense.in(), i), steps);
            }
        }

        private Buffer side(List<View> tensors, int index) {
            return tensors.isEmpty() ? new Buffer(0, 0, call.type()) : buffer(tensors.get(index));
        }

        @Override
        void forgetTensors() {
            dense = NONE;
            super.forgetTensors();
        }
    }

    private final class Steps implements DeviceWork {
        private final Communicator communicator;

        Steps(Communicator communicator) {
            this.communicator = communicator;
        }

        @Override
        public Communicator communicator() {
            return communicator;
        }

        @Override
        public CommunicatorFactory vendor() {
            return dispatcher.factory;
        }

        @Override
        public Driver driver() {
            return driver;
        }

        @Override
        public Launch launch() {
            return work;
        }

        @Override
        public Buffer scratch(DType type, long count) {
            return newScratch(type, count);
        }

        @Override
        public Buffer asWireType(Buffer buffer) {
            return work.asWireType(buffer);
        }

        @Override
        public void copy(Buffer to, Buffer from) {
            work.copy(to, from);
        }

        @Override
        public MemorySegment download(Buffer from) {
            return work.download(from);
        }

        @Override
        public void upload(Buffer to, MemorySegment from) {
            work.upload(to, from);
        }
    }
}
