package io.ccl4j.internal.dispatch.device;

import io.ccl4j.CclException;
import io.ccl4j.internal.call.ArgumentChecks;
import io.ccl4j.internal.call.CallMode;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.dispatch.CollectiveSequencer;
import io.ccl4j.internal.dispatch.ControlOperation;
import io.ccl4j.internal.dispatch.Dispatcher;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** Carries out a group's calls on an accelerator, by turning each into calls in the device's {@link LaunchQueue}. */
public final class DeviceDispatcher implements Dispatcher {
    static final String CONNECTING = "making the communicator";

    final Accelerator device;
    final CommunicatorFactory factory;
    final OperationTracker tracker;
    final ControlPlane control;
    final Members members;
    final Teardown teardown;

    final CommStream whole;
    final CollectiveSequencer sequencer = new CollectiveSequencer();
    final BatchConnector connector = new BatchConnector(this);

    /** Numbers this rank's tensor lists. */
    final AtomicInteger tensorLists = new AtomicInteger();

    private final AtomicReferenceArray<@Nullable Lockstep> locksteps;
    private final AtomicReferenceArray<@Nullable CommStream> pairs;
    private final Queue<CommStream> streams = new ConcurrentLinkedQueue<>();

    /** Whether a collective has been submitted that makes the communicator of the whole group, if it is not there. */
    private volatile boolean willConnect;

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
        locksteps = new AtomicReferenceArray<>(members.size());
        streams.add(whole);
        device.health.add(tracker);
        device.recoveryMode = tracker.settings().recovery();
        device.recovery.add(this);
    }

    @Override
    public Operation<TransferCall> operationFor(TransferCall call) {
        return new TensorTransfers(this, call);
    }

    @Override
    public Operation<CollectiveCall> operationFor(CollectiveCall call) {
        return new CollectiveOperation<>(this, call, new DeviceCollective(this, call));
    }

    @Override
    public Operation<TensorListCall> operationFor(TensorListCall call) {
        return new TensorListTransfers(this, call);
    }

    @Override
    public Operation<ControlCall> operationFor(ControlCall call) {
        if (!call.isCollective()) return new ControlOperation(tracker, call);
        return new CollectiveOperation<>(this, call, new HostOnlyCall(this, call, false));
    }

    @Override
    public Map<String, String> sharedSettings() {
        return factory.sharedSettings();
    }

    void onCollectiveSubmitted() {
        if (!willConnect && members.size() > 1) willConnect = true;
    }

    /**
     * The ranks submit their collectives in one order, so either all of them make a collective here, or none does. That a
     * batch has had the communicator made changes nothing, since the ranks learn of that at different times.
     */
    @Override
    public Communicator communicator(ArgumentChecks checks, String method) {
        tracker.requireUsable();
        device.health.noteEngine();
        if (!willConnect && (members.size() > 1 || whole.joined().isEmpty())) {
            var call = new ControlCall(
                    checks, CallMode.BLOCKING, method, checks.settings().timeout(), Task::done);
            new CollectiveOperation<>(this, call, new HostOnlyCall(this, call, true)).run();
        } else if (whole.joined().isEmpty()) {
            new ControlOperation(tracker, ControlCall.setUp(checks, method, Joining::new)).run();
        }
        return whole.joined().orElseThrow(() -> new IllegalStateException("the group is closed"));
    }

    /** Waits for the collective that makes the communicator of the whole group. */
    private final class Joining implements Task {
        @Override
        public Progress advance() {
            return whole.joined().isPresent() ? Progress.DONE : sequencer.helpRunning();
        }

        @Override
        public List<Integer> awaited() {
            return members.others();
        }
    }

    /** Without pair communicators a first send would need every rank of the group, so the group's is made now. */
    @Override
    public void open(ArgumentChecks checks) {

        if (!factory.connectsAtOnce() || members.size() == 1) return;
        var call = ControlCall.setUp(checks, CONNECTING);
        new CollectiveOperation<>(this, call, new HostOnlyCall(this, call, true)).run();
    }

    Lockstep lockstep(int peer) {
        if (locksteps.get(peer) == null) locksteps.compareAndSet(peer, null, new Lockstep());
        return Objects.requireNonNull(locksteps.get(peer));
    }

    /** Tells the calls apart that get the same time. {@code id} does so among those with one peer, or with all. */
    long tieBreak(int peer, long id) {
        long ranks = peer == ControlPlane.ALL
                ? -1
                : (long) Math.min(peer, members.rank()) << 32 | Math.max(peer, members.rank());
        return CallFingerprint.mix(CallFingerprint.mix(control.uniqueId(), ranks), id);
    }

    /** Whether messages that are proposed from now on could take the group's communicator, in place of a new pair's. */
    boolean groupCanCarryMessages() {
        return factory.groupCarriesMessages()
                && (connector.isScheduled() || whole.isConnected())
                && !control.hasDied(ControlPlane.ALL);
    }

    /** The communicator and stream for calls with one peer, or with {@link ControlPlane#ALL}. */
    CommStream streamFor(int peer) {
        if (peer == ControlPlane.ALL || !factory.usesPairs()) return whole;
        CommStream known = pairs.get(peer);
        return known != null ? known : newPair(peer);
    }

    /** Like {@link #streamFor}, but null until the communicator is there. */
    @Nullable
    CommStream connectedStreamFor(int peer) {
        CommStream stream = factory.usesPairs() ? pairs.get(peer) : whole;
        return stream != null && stream.isConnected() ? stream : null;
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

    boolean hasCommunicator() {
        return streams.stream().anyMatch(CommStream::isConnected);
    }

    /** The group's communicators are about to end with the abort of a device. A death among its ranks explains that best. */
    void onAbort(CclException cause) {
        streams.forEach(CommStream::markAborted);
        try {
            if (control.hasDied(ControlPlane.ALL)) control.requireNotFailed(ControlPlane.ALL);
            tracker.fail(cause);
        } catch (CclException gone) {
            tracker.fail(gone);
        }
    }

    private boolean wasUsed() {
        return streams.stream().anyMatch(CommStream::wasUsed);
    }

    @Override
    public Task recover() {
        if (wasUsed()) teardown.start();
        return new Task() {
            @Override
            public Progress advance() {
                boolean isSettled = !wasUsed() || teardown.isSettled();
                // A loss settles the teardown too, a moment before it fails the new group.
                device.health.requireNotLost();
                return isSettled && !device.recovery.isPending() ? Progress.DONE : Progress.IDLE;
            }

            @Override
            public List<Integer> awaited() {
                return List.of();
            }
        };
    }

    @Override
    public Duration recoveryLimit() {
        return teardown.limits().recovery();
    }

    @Override
    public void close() {
        if (wasUsed()) teardown.await();
        else device.recovery.remove(this);
        device.health.remove(tracker);
    }
}
