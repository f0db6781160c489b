package io.ccl4j.hccl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.NativeCallException;
import io.ccl4j.ReduceOp;
import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.generated.ascend.HcclSendRecvItem;
import io.ccl4j.bindings.generated.ascend.acl_h;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Launch;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;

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

    private record Name(long context, String name) {}

    /** The names that users have given to live communicators. */
    private static final Set<Name> NAMES = ConcurrentHashMap.newKeySet();

    /** For each context, an event behind the latest work of its communicators that run on the vector cores. */
    private static final Map<Long, Long> VECTOR_CORE_EVENTS = new ConcurrentHashMap<>();

    /** HCCL remembers the first device of each thread, and a change of context does not make it forget. */
    private static final ThreadLocal<Long> CONTEXT_OF_THREAD = new ThreadLocal<>();

    private final long comm;
    private final int size;
    private final Long context;
    private final long reservedBytes;
    private final Name givenName;
    private final boolean usesVectorCores;
    private final boolean sendsByAllToAll;
    private final boolean batchesRepeatPeers;
    private final AtomicReference<State> state = new AtomicReference<>(State.IDLE);

    /** Keeps an abort from freeing the communicator under a question about its health. */
    private final Lock handleUse = new ReentrantLock();

    HcclCommunicator(long comm, int size, long context, Release release, CommSettings settings, boolean forPair) {
        this.comm = comm;
        this.size = size;
        this.context = context;
        reservedBytes = settings.mebibytes(forPair) << 20;
        usesVectorCores = settings.usesVectorCores(forPair);
        String name = forPair ? "" : settings.name().orElse("");
        sendsByAllToAll = forPair && !release.chip().hasSendRecv();
        batchesRepeatPeers = release.batchesRepeatPeers();
        givenName = new Name(context, name);
        if (!name.isEmpty()) NAMES.add(givenName);
        CannShutdown.COMMUNICATORS.put(comm, context);
    }

    /** Throws if a communicator of the current device has this name. */
    static void requireNameIsFree(String name) {
        try (var _ = CannGate.enter()) {
            if (!NAMES.contains(new Name(Acl.getCurrentContext(), name))) return;
        }
        throw new CclException("another group on this device already has " + CommOption.HCCL_COMM_NAME + "=" + name);
    }

    /** Without sends of its own a chip uses HcclAlltoAllV, which waits for its stream there. */
    @Override
    public boolean repeatsCallsWithoutBlocking() {
        Long first = CONTEXT_OF_THREAD.get();
        if (first == null) CONTEXT_OF_THREAD.set(context);
        return !sendsByAllToAll && (first == null || first.equals(context));
    }

    @Override
    public void send(Message message, Launch launch) {
        transfer(message, launch);
    }

    private void transfer(Message message, Launch launch) {
        if (sendsByAllToAll) exchangeByAllToAll(List.of(message), launch);
        else call(launch, () -> post(message, launch));
    }

    @Override
    public void recv(Message message, Launch launch) {
        transfer(message, launch);
    }

    @Override
    public void grouped(List<Message> messages, Launch launch) {
        call(launch, () -> Hccl.group(() -> messages.forEach(message -> post(message, launch))));
    }

    private void post(Message message, Launch launch) {
        Buffer buffer = message.buffer();
        if (message.isSend())
            Hccl.send(buffer.address(), buffer.count(), type(buffer), message.peer(), comm, launch.stream());
        else Hccl.recv(buffer.address(), buffer.count(), type(buffer), message.peer(), comm, launch.stream());
    }

    @Override
    public void batch(List<Message> messages, Launch launch) {
        if (sendsByAllToAll) Rounds.of(messages).forEach(round -> exchangeByAllToAll(round, launch));
        else if (batchesRepeatPeers) batchSendRecv(messages, launch);
        else Rounds.of(messages).forEach(round -> batchSendRecv(round, launch));
    }

    private void batchSendRecv(List<Message> messages, Launch launch) {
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
        call(launch, () -> Hccl.batchSendRecv(items, messages.size(), comm, launch.stream()));
    }

    /** Moves a round of a pair's messages as bytes. The side that has no message still needs an address of its own. */
    private void exchangeByAllToAll(List<Message> round, Launch launch) {
        allToAll(side(round, false, launch), side(round, true, launch), launch);
    }

    private static Parts side(List<Message> round, boolean sends, Launch launch) {
        long[] counts = new long[2];
        for (Message message : round) {
            if (message.isSend() != sends) continue;
            counts[message.peer()] = message.buffer().byteSize();
            return new Parts(message.buffer().as(DType.UINT8), counts, new long[2]);
        }
        return new Parts(new Buffer(launch.deviceScratch(1), 1, DType.UINT8), counts, new long[2]);
    }

    @Override
    public void broadcast(Buffer buffer, int root, Launch launch) {
        call(launch, () -> Hccl.broadcast(buffer.address(), buffer.count(), type(buffer), root, comm, launch.stream()));
    }

    @Override
    public void allReduce(Buffer out, Buffer in, ReduceOp op, Launch launch) {
        call(
                launch,
                () -> Hccl.allReduce(
                        in.address(), out.address(), in.count(), type(in), HcclTypes.of(op), comm, launch.stream()));
    }

    @Override
    public void reduce(Buffer out, Buffer in, ReduceOp op, int root, Launch launch) {
        call(
                launch,
                () -> Hccl.reduce(
                        in.address(),
                        out.address(),
                        in.count(),
                        type(in),
                        HcclTypes.of(op),
                        root,
                        comm,
                        launch.stream()));
    }

    @Override
    public void allGather(Buffer out, Buffer in, Launch launch) {
        call(launch, () -> Hccl.allGather(in.address(), out.address(), in.count(), type(in), comm, launch.stream()));
    }

    @Override
    public void reduceScatter(Buffer out, Buffer in, ReduceOp op, Launch launch) {
        call(
                launch,
                () -> Hccl.reduceScatter(
                        in.address(), out.address(), out.count(), type(in), HcclTypes.of(op), comm, launch.stream()));
    }

    @Override
    public void allToAll(Parts out, Parts in, Launch launch) {
        call(
                launch,
                () -> Hccl.alltoAllV(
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
    public void allToAll(Buffer out, Buffer in, Launch launch) {
        call(
                launch,
                () -> Hccl.alltoAll(in.address(), out.address(), in.count() / size, type(in), comm, launch.stream()));
    }

    /** The manual lets the input be null off the root, but an address that is never read suits every release. */
    @Override
    public void scatter(Buffer out, Buffer in, int root, Launch launch) {
        long from = in.count() == 0 ? launch.deviceScratch(1) : in.address();
        call(launch, () -> Hccl.scatter(from, out.address(), out.count(), type(out), root, comm, launch.stream()));
    }

    @Override
    public void allGather(Parts out, Buffer in, Launch launch) {
        call(
                launch,
                () -> Hccl.allGatherV(
                        in.address(),
                        in.count(),
                        out.buffer().address(),
                        array(out.counts(), launch),
                        array(out.offsets(), launch),
                        type(in),
                        comm,
                        launch.stream()));
    }

    @Override
    public void reduceScatter(Buffer out, Parts in, ReduceOp op, Launch launch) {
        call(
                launch,
                () -> Hccl.reduceScatterV(
                        in.buffer().address(),
                        array(in.counts(), launch),
                        array(in.offsets(), launch),
                        out.address(),
                        out.count(),
                        type(out),
                        HcclTypes.of(op),
                        comm,
                        launch.stream()));
    }

    @Override
    public long nativeHandle() {
        return comm;
    }

    @Override
    public String name() {
        if (!givenName.name().isEmpty()) return givenName.name();
        if (!Cann.load().has("HcclGetCommName"))
            throw new UnsupportedOperationException("this CANN lacks HcclGetCommName");
        try (var _ = CannGate.enter()) {
            return Hccl.getCommName(comm);
        }
    }

    @Override
    public long reservedBytes() {
        return reservedBytes;
    }

    /** HCCL reports faults of the network cards in this way, but not a peer's death. */
    @Override
    public void checkHealth() {
        if (!handleUse.tryLock()) return;
        try (var _ = CannGate.enter()) {
            if (state.get() != State.DESTROYED) Hccl.getCommAsyncError(comm);
        } finally {
            handleUse.unlock();
        }
    }

    /** Destroying a communicator ends a call that is setting up a link. HCCL refuses it during any other call. */
    @Override
    public void abort() {
        if (!handleUse.tryLock()) return;
        try {
            if (state.compareAndSet(State.IN_CALL, State.ABORTED)) destroy();
        } catch (NativeCallException e) {
            if (e.code() != hccl_h.HCCL_E_AGAIN()) throw e;
            // The call may get to its links later, so the next abort tries again.
            state.set(State.IN_CALL);
            CannShutdown.COMMUNICATORS.put(comm, context);
        } finally {
            handleUse.unlock();
        }
    }

    @Override
    public void destroy() {
        if (state.get() == State.DESTROYED) return;
        try (var _ = CannGate.enter()) {
            // A failure here leaves HCCL in a state in which a second try at exit could crash.
            CannShutdown.COMMUNICATORS.remove(comm);
            Hccl.commDestroy(comm);
        }
        NAMES.remove(givenName);
        state.set(State.DESTROYED);
    }

    private void call(Launch launch, Runnable onHandle) {
        if (!state.compareAndSet(State.IDLE, State.IN_CALL)) throw new CclException("the communicator was aborted");
        try (var _ = CannGate.enter()) {
            if (usesVectorCores) takeTurn(launch.stream(), onHandle);
            else onHandle.run();
        } finally {
            state.compareAndSet(State.IN_CALL, State.IDLE);
        }
    }

    /** Two communicators must never run on one device's vector cores at the same time. */
    private void takeTurn(long stream, Runnable onHandle) {
        long event =
                VECTOR_CORE_EVENTS.computeIfAbsent(context, _ -> Acl.createEventExWithFlag(acl_h.ACL_EVENT_SYNC()));
        Acl.streamWaitEvent(stream, event);
        onHandle.run();
        Acl.recordEvent(event, stream);
    }

    private static int type(Buffer buffer) {
        return HcclTypes.of(buffer.type());
    }

    private static MemorySegment array(long[] values, Launch launch) {
        return launch.hostScratch(values.length * JAVA_LONG.byteSize()).copyFrom(MemorySegment.ofArray(values));
    }
}
