package io.ccl4j.hccl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.ReduceOp;
import io.ccl4j.bindings.generated.ascend.HcclSendRecvItem;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Launch;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Owns an HcclComm until {@link #destroy()}. HCCL does not say when it is done with the host arrays that a call is
 * given, so they live as long as the work.
 */
final class HcclCommunicator implements Communicator {
    private enum State {
        IDLE,
        IN_CALL,
        ABORTED,
        DESTROYED
    }

    private final long comm;
    private final long reservedBytes;
    private final AtomicReference<State> state = new AtomicReference<>(State.IDLE);

    HcclCommunicator(long comm, long reservedBytes) {
        this.comm = comm;
        this.reservedBytes = reservedBytes;
    }

    @Override
    public void send(Message message, Launch launch) {
        Buffer buffer = message.buffer();
        call(() -> Hccl.send(buffer.address(), buffer.count(), type(buffer), message.peer(), comm, launch.stream()));
    }

    @Override
    public void recv(Message message, Launch launch) {
        Buffer buffer = message.buffer();
        call(() -> Hccl.recv(buffer.address(), buffer.count(), type(buffer), message.peer(), comm, launch.stream()));
    }

    @Override
    public void batch(List<Message> messages, Launch launch) {
        MemorySegment items = launch.hostScratch(messages.size() * HcclSendRecvItem.sizeof());
        for (int i = 0; i < messages.size(); i++) {
            Message message = messages.get(i);
            MemorySegment item = HcclSendRecvItem.asSlice(items, i);
            HcclSendRecvItem.sendRecvType(item, message.isSend() ? hccl_h.HCCL_SEND() : hccl_h.HCCL_RECV());
            HcclSendRecvItem.buf(item, MemorySegment.ofAddress(message.buffer().address()));
            HcclSendRecvItem.count(item, message.buffer().count());
            HcclSendRecvItem.dataType(item, type(message.buffer()));
            HcclSendRecvItem.remoteRank(item, message.peer());
        }
        call(() -> Hccl.batchSendRecv(items, messages.size(), comm, launch.stream()));
    }

    @Override
    public void broadcast(Buffer buffer, int root, Launch launch) {
        call(() -> Hccl.broadcast(buffer.address(), buffer.count(), type(buffer), root, comm, launch.stream()));
    }

    @Override
    public void allReduce(Buffer out, Buffer in, ReduceOp op, Launch launch) {
        call(() -> Hccl.allReduce(
                in.address(), out.address(), in.count(), type(in), HcclTypes.of(op), comm, launch.stream()));
    }

    @Override
    public void reduce(Buffer out, Buffer in, ReduceOp op, int root, Launch launch) {
        call(() -> Hccl.reduce(
                in.address(), out.address(), in.count(), type(in), HcclTypes.of(op), root, comm, launch.stream()));
    }

    @Override
    public void allGather(Buffer out, Buffer in, Launch launch) {
        call(() -> Hccl.allGather(in.address(), out.address(), in.count(), type(in), comm, launch.stream()));
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in, ReduceOp op, Launch launch) {
        call(() -> Hccl.reduceScatter(
                in.address(), out.address(), out.count(), type(in), HcclTypes.of(op), comm, launch.stream()));
    }

    @Override
    public void allToAll(Parts out, Parts in, Launch launch) {
        call(() -> Hccl.alltoAllV(
                in.buffer().address(),
                array(in.counts(), launch),
                array(in.offsets(), launch),
                out.buffer().address(),
                array(out.counts(), launch),
                array(out.offsets(), launch),
                type(in.buffer()),
                comm,
                launch.stream()));
    }

    @Override
    public long reservedBytes() {
        return reservedBytes;
    }

    /**
     * HCCL has no abort, but destroying a communicator ends a call that is setting up a link, and refuses any other.
     */
    @Override
    public void abort() {
        if (!state.compareAndSet(State.IN_CALL, State.ABORTED)) return;
        try {
            destroy();
        } catch (NativeCallException e) {
            if (e.code() != hccl_h.HCCL_E_AGAIN()) throw e;
        }
    }

    @Override
    public void destroy() {
        if (state.get() == State.DESTROYED) return;
        Hccl.commDestroy(comm);
        state.set(State.DESTROYED);
    }

    private void call(Runnable onHandle) {
        if (!state.compareAndSet(State.IDLE, State.IN_CALL)) throw new CclException("the communicator was aborted");
        try {
            onHandle.run();
        } finally {
            state.compareAndSet(State.IN_CALL, State.IDLE);
        }
    }

    private static int type(Buffer buffer) {
        return HcclTypes.of(buffer.type());
    }

    private static MemorySegment array(long[] values, Launch launch) {
        return launch.hostScratch(values.length * JAVA_LONG.byteSize()).copyFrom(MemorySegment.ofArray(values));
    }
}
