package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.ArgumentChecks;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.dispatch.ControlOperation;
import io.ccl4j.internal.dispatch.Dispatcher;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.spi.CommunicatorFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** Carries out a group's calls on an accelerator, by turning each into calls in the device's {@link LaunchQueue}. */
public final class DeviceDispatcher implements Dispatcher {
    final Accelerator device;
    final CommunicatorFactory factory;
    final OperationTracker tracker;
    final ControlPlane control;
    final Members members;
    final Teardown teardown;

    private final CommStream whole;
    private final AtomicReferenceArray<@Nullable CommStream> pairs;
    private final Queue<CommStream> streams = new ConcurrentLinkedQueue<>();

    /** Throws if the device is lost. Otherwise the group fails from now on when the device is lost. */
    public DeviceDispatcher(OperationTracker tracker, Accelerator device, CommunicatorFactory factory) {
        this.device = device;
        this.factory = factory;
        this.tracker = tracker;
        control = tracker.control();
        members = control.members();
        teardown = new Teardown(this, streams);
        whole = new CommStream(this, ControlPlane.ALL);
        pairs = new AtomicReferenceArray<>(members.size());
        streams.add(whole);
        device.health.add(tracker);
    }

    /**
     * A batch has a call for each peer, in ascending {@code rank XOR peer}. Both ranks of a pair give it the same
     * number, so the lowest unfinished pair is always at the head of both queues, and no cycle can form.
     */
    @Override
    public Operation<TransferCall> operationFor(TransferCall call) {
        Map<Integer, List<Transfer>> parts = new TreeMap<>();
        for (Transfer transfer : call.transfers()) {
            int place = call.isBatch() ? members.rank() ^ transfer.peer() : parts.size();
            parts.computeIfAbsent(place, _ -> new ArrayList<>()).add(transfer);
        }
        List<DeviceCall> calls = new ArrayList<>();
        for (List<Transfer> part : parts.values()) calls.add(new DeviceTransfers(this, call, part, call.isBatch()));
        return new DeviceOperation<>(this, call, calls);
    }

    @Override
    public Operation<CollectiveCall> operationFor(CollectiveCall call) {
        return new DeviceOperation<>(this, call, List.of(new DeviceCollective(this, call)));
    }

    @Override
    public Operation<TensorListCall> operationFor(TensorListCall call) {
        return new DeviceOperation<>(this, call, List.of(new DeviceTensorList(this, call)));
    }

    @Override
    public Operation<ControlCall> operationFor(ControlCall call) {
        if (!call.isCollective()) return new ControlOperation(tracker, call);
        return new DeviceOperation<>(this, call, List.of(new HostOnlyCall(this, call, false)));
    }

    @Override
    public Map<String, String> sharedSettings() {
        return factory.sharedSettings();
    }

    /** Without pair communicators a first send would need every rank of the group, so the group's is made now. */
    @Override
    public void open(ArgumentChecks checks) {
        if (factory.usesPairs() || members.size() == 1) return;
        var call = ControlCall.setUp(checks, "making the communicator");
        new DeviceOperation<>(this, call, List.of(new HostOnlyCall(this, call, true))).run();
    }

    /** The communicator and stream for calls with one peer, or with {@link ControlPlane#ALL}. */
    CommStream streamFor(int peer) {
        if (peer == ControlPlane.ALL || !factory.usesPairs()) return whole;
        CommStream known = pairs.get(peer);
        return known != null ? known : newPair(peer);
    }

    private synchronized CommStream newPair(int peer) {
        CommStream pair = pairs.get(peer);
        if (pair == null) {
            pair = new CommStream(this, peer);
            streams.add(pair);
            pairs.set(peer, pair);
        }
        return pair;
    }

    @Override
    public long reservedBytes() {
        return streams.stream().mapToLong(CommStream::reservedBytes).sum();
    }

    @Override
    public long reservedBytes(int peer) {
        CommStream pair = pairs.get(peer);
        return pair == null ? 0 : pair.reservedBytes();
    }

    @Override
    public void close() {
        if (streams.stream().anyMatch(CommStream::wasUsed)) teardown.await();
        device.health.remove(tracker);
    }
}
