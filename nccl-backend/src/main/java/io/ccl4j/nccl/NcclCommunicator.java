package io.ccl4j.nccl;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Launch;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Which of NCCL's calls each primitive becomes.
 *
 * @param timeout how long it stays for its other ranks once this rank has closed it
 */
record NcclCommunicator(CommHandle handle, int rank, Duration timeout) implements Communicator {
    private interface Reduction {
        boolean call(int op, long comm);
    }

    @Override
    public void awaitReady() {
        handle.init();
    }

    @Override
    public void send(Message message, Launch launch) {
        handle.call("ncclSend", comm -> post(message, comm, launch));
    }

    @Override
    public void recv(Message message, Launch launch) {
        handle.call("ncclRecv", comm -> post(message, comm, launch));
    }

    @Override
    public void batch(List<Message> messages, Launch launch) {
        handle.call("ncclGroupEnd", comm -> Nccl.group(() -> messages.forEach(message -> post(message, comm, launch))));
    }

    @Override
    public void broadcast(Buffer buffer, int root, Launch launch) {
        handle.call(
                "ncclBroadcast",
                comm -> Nccl.broadcast(
                        buffer.address(), buffer.address(), buffer.count(), type(buffer), root, comm, launch.stream()));
    }

    @Override
    public void allReduce(Buffer out, Buffer in, ReduceOp op, Launch launch) {
        reduce(
                "ncclAllReduce",
                op,
                in.type(),
                (code, comm) ->
                        Nccl.allReduce(in.address(), out.address(), in.count(), type(in), code, comm, launch.stream()));
    }

    @Override
    public void reduce(Buffer out, Buffer in, ReduceOp op, int root, Launch launch) {
        reduce(
                "ncclReduce",
                op,
                in.type(),
                (code, comm) -> Nccl.reduce(
                        in.address(), out.address(), in.count(), type(in), code, root, comm, launch.stream()));
    }

    @Override
    public void allGather(Buffer out, Buffer in, Launch launch) {
        handle.call(
                "ncclAllGather",
                comm -> Nccl.allGather(in.address(), out.address(), in.count(), type(in), comm, launch.stream()));
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in, ReduceOp op, Launch launch) {
        reduce(
                "ncclReduceScatter",
                op,
                in.type(),
                (code, comm) -> Nccl.reduceScatter(
                        in.address(), out.address(), out.count(), type(in), code, comm, launch.stream()));
    }

    /** A group of broadcasts is one launch, and needs no connections between all pairs. */
    @Override
    public void allGather(Parts out, Buffer in, Launch launch) {
        handle.call(
                "ncclGroupEnd",
                comm -> Nccl.group(() -> {
                    for (int root = 0; root < out.counts().length; root++) {
                        Buffer part = part(out, root);
                        long from = root == rank ? in.address() : part.address();
                        Nccl.broadcast(from, part.address(), part.count(), type(part), root, comm, launch.stream());
                    }
                }));
    }

    /** A group of reduces is one launch. NCCL ignores the place for a result off the root. */
    @Override
    public void reduceScatter(Buffer out, Parts in, ReduceOp op, Launch launch) {
        reduce(
                "ncclGroupEnd",
                op,
                out.type(),
                (code, comm) -> Nccl.group(() -> {
                    for (int root = 0; root < in.counts().length; root++) {
                        Buffer part = part(in, root);
                        long to = root == rank ? out.address() : 0;
                        Nccl.reduce(part.address(), to, part.count(), type(part), code, root, comm, launch.stream());
                    }
                }));
    }

    /** NCCL's own all-to-all, where it has one, is these same messages but only for equal parts. */
    @Override
    public void allToAll(Parts out, Parts in, Launch launch) {
        List<Message> messages = new ArrayList<>();
        for (int peer = 0; peer < in.counts().length; peer++) {
            if (in.counts()[peer] > 0) messages.add(new Message(true, part(in, peer), peer));
            if (out.counts()[peer] > 0) messages.add(new Message(false, part(out, peer), peer));
        }
        if (!messages.isEmpty()) batch(messages, launch);
    }

    @Override
    public boolean repeatsCallsWithoutBlocking() {
        return handle.launchesAtOnce();
    }

    @Override
    public long nativeHandle() {
        return handle.address();
    }

    @Override
    public String name() {
        return handle.name();
    }

    @Override
    public long reservedBytes() {
        return handle.reservedBytes();
    }

    @Override
    public void checkHealth() {
        handle.checkHealth();
    }

    @Override
    public boolean abortsQueuedWork() {
        return true;
    }

    @Override
    public void abort() {
        CommHandle.abort(List.of(handle));
    }

    @Override
    public void destroy() {
        handle.destroy(timeout);
    }

    @Override
    public void destroyAfterFailure() {
        handle.destroy(CommHandle.PATIENCE);
    }

    /** A failure ends the communicator, and with it the op that was made for a factor. */
    private void reduce(String function, ReduceOp op, DType type, Reduction reduction) {
        if (op.factor() == 1) {
            handle.call(function, comm -> reduction.call(NcclTypes.of(op), comm));
            return;
        }
        int[] made = new int[1];
        handle.call(function, comm -> {
            made[0] = Nccl.redOpCreatePreMulSum(NcclTypes.bits(op.factor(), type), NcclTypes.of(type), comm);
            return reduction.call(made[0], comm);
        });
        handle.call("ncclRedOpDestroy", comm -> Nccl.redOpDestroy(made[0], comm));
    }

    private static boolean post(Message message, long comm, Launch launch) {
        Buffer buffer = message.buffer();
        return message.isSend()
                ? Nccl.send(buffer.address(), buffer.count(), type(buffer), message.peer(), comm, launch.stream())
                : Nccl.recv(buffer.address(), buffer.count(), type(buffer), message.peer(), comm, launch.stream());
    }

    private static Buffer part(Parts parts, int peer) {
        return parts.buffer().slice(parts.offsets()[peer], parts.counts()[peer]);
    }

    private static int type(Buffer buffer) {
        return NcclTypes.of(buffer.type());
    }
}
