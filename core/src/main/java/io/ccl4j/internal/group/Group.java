package io.ccl4j.internal.group;

import io.ccl4j.CclException;
import io.ccl4j.Envelope;
import io.ccl4j.internal.call.ArgumentChecks;
import io.ccl4j.internal.call.CallMode;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.config.GroupSettings;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.ForeignControlPlane;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.dispatch.ControlOperation;
import io.ccl4j.internal.dispatch.Dispatcher;
import io.ccl4j.internal.dispatch.mixed.IslandGroup;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.op.Recorder;
import io.ccl4j.internal.status.ProcessStatus;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.internal.util.Spare;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One rank's side of a group: its opening, the operations for its calls, and its end. {@link Groups} makes it. */
public final class Group {
    private static final Duration LONGEST_CLOSE = Duration.ofSeconds(10);

    final Job job;
    private final @Nullable Group parent;
    final Options options;
    final ConfiguredBackend backend;
    private final MixedBackend mixed;
    private final OperationTracker tracker;
    private final Dispatcher dispatcher;
    private final ArgumentChecks checks;
    private final Set<Group> subgroups = ConcurrentHashMap.newKeySet();
    final AtomicBoolean shrinking = new AtomicBoolean();

    // The operations that calls use again and again.
    private final Spare<Operation<TransferCall>> spareTransfer = new Spare<>();
    private final Spare<Operation<CollectiveCall>> spareCollective = new Spare<>();

    /** A group without a parent closes the job when it is closed. */
    Group(
            Job job,
            @Nullable Group parent,
            Members members,
            Options options,
            ConfiguredBackend backend,
            Recorder recorder) {
        this.job = job;
        this.parent = parent;
        this.options = options;
        this.backend = backend;
        GroupSettings settings = GroupSettings.of(options);
        Memory memory = backend.memory(job);
        mixed = MixedBackend.of(job, members, options);
        ConfiguredBackend.Opened opened = mixed.applies()
                ? mixed.open(memory, settings, recorder, this::openIsland)
                : backend.open(job, members, settings, recorder);
        tracker = opened.tracker();
        dispatcher = opened.dispatcher();
        checks = new ArgumentChecks(memory, tracker.control(), members, settings, tracker.clock());
        ProcessStatus.add(tracker, backend.name());
    }

    // Operations. The caller fills in the call, if it has not been, and runs the operation.

    /** An operation for a collective. */
    public Operation<CollectiveCall> collective(CallMode mode) {
        tracker.requireUsable();
        Operation<CollectiveCall> spare = spareCollective.take();
        if (spare == null)
            return dispatcher.operationFor(new CollectiveCall(checks, mode)).reusedThrough(spareCollective);
        spare.call().setMode(mode);
        return spare;
    }

    /** An operation for the send or the receive of one tensor. */
    public Operation<TransferCall> transfer(CallMode mode) {
        tracker.requireUsable();
        Operation<TransferCall> spare = spareTransfer.take();
        if (spare == null)
            return dispatcher.operationFor(new TransferCall(checks, mode)).reusedThrough(spareTransfer);
        spare.call().setMode(mode);
        return spare;
    }

    /** Like {@link #transfer}, for a call whose result is read after it has ended. */
    public Operation<TransferCall> transferOnce(CallMode mode) {
        tracker.requireUsable();
        return dispatcher.operationFor(new TransferCall(checks, mode));
    }

    public Operation<TransferCall> transfers(List<Transfer> transfers, boolean batched, CallMode mode) {
        tracker.requireUsable();
        return dispatcher.operationFor(new TransferCall(checks, mode, transfers, batched));
    }

    public Operation<TensorListCall> tensorList(
            TensorListCall.Direction direction, List<View> tensors, int peer, CallMode mode) {
        tracker.requireUsable();
        return dispatcher.operationFor(new TensorListCall(checks, mode, direction, tensors, peer));
    }

    /**
     * A collective without tensors: the ranks compare its name and terms, and then exchange its messages on the host.
     */
    public Operation<ControlCall> hostCollective(
            String name, Map<String, String> terms, Duration limit, CallMode mode, Supplier<Task> messages) {
        tracker.requireUsable();
        CallFingerprint fingerprint = CallFingerprint.of(name, terms);
        Supplier<Task> checked =
                () -> tracker.control().compare(fingerprint, ControlPlane.ALL).then(messages);
        return dispatcher.operationFor(new ControlCall(checks, mode, name, limit, checked));
    }

    /** Waits for a message that no receive has claimed. It is no operation, and so never fails the group. */
    public Optional<Envelope> probe(Duration limit) {
        if (limit.isNegative()) throw new IllegalArgumentException("the limit " + limit + " is negative");
        long nanos = TimeUnit.NANOSECONDS.convert(limit);
        var found = new AtomicReference<Optional<Envelope>>(Optional.empty());
        tracker.noteCaller();
        Wait.Condition arrival = Wait.isTrue(() -> {
            tracker.requireUsable();
            found.setPlain(tracker.control().probe());
            if (found.getPlain().isEmpty() && nanos == Wait.FOREVER)
                tracker.control().requireAnyPresent();
            return found.getPlain().isPresent();
        });
        if (Wait.until(arrival, tracker.clock(), nanos) == Wait.Outcome.INTERRUPTED) {
            throw new CclException("the probe was interrupted", new InterruptedException());
        }
        return found.getPlain();
    }

    public TensorSharing sharing() {
        requireOwnPeers("share, like openShared,");
        return new TensorSharing(this, job);
    }

    void requireOwnPeers(String operation) {
        if (tracker.control() instanceof ForeignControlPlane foreign) throw foreign.refusal(operation);
    }

    public ArgumentChecks checks() {
        return checks;
    }

    public OperationTracker tracker() {
        return tracker;
    }

    public Dispatcher dispatcher() {
        return dispatcher;
    }

    public Members members() {
        return checks.members();
    }

    public String backend() {
        return backend.name();
    }

    public String backendOf(int member) {
        checks.checkRank("rank", member);
        return job.backendOf(members(), member);
    }

    public Duration timeout() {
        return checks.settings().timeout();
    }

    // Opening.

    /** Under this lock a subgroup is either refused, or made in time for this group's close to find it. */
    Group addSubgroup(int[] ranks, Options merged, ConfiguredBackend configured) {
        synchronized (subgroups) {
            tracker.requireUsable();
            var subgroup = new Group(
                    job, this, members().subgroup(ranks), merged, configured, new Recorder(tracker.recorder()));
            subgroups.add(subgroup);
            return subgroup;
        }
    }

    /** It is not among the subgroups, since this group's running operations need it while this group closes. */
    private IslandGroup openIsland(int[] ranks) {
        Options own = options.overriddenBy(Map.of(Options.CHECKS, "on"));
        var unobserved = new Recorder(members().worldRank(members().rank()));
        Group island =
                new Group(job, this, members().subgroup(ranks), own, backend.with(own), unobserved).open("newGroup");
        return new IslandGroup(island.dispatcher, island.tracker, island.checks, island::close);
    }

    /** A group that cannot be opened is closed. */
    Group open(String method) {
        try {
            return meetMembers(method, Task.done(), timeout());
        } catch (RuntimeException | Error e) {
            close();
            throw e;
        }
    }

    /** Returns once all members have arrived with the same settings. */
    Group meetMembers(String method, Task preparation, Duration limit) {
        Map<String, String> terms = mixed.terms();
        terms.put("the order of the ranks", Arrays.toString(members().parentRanks()));
        terms.put(Options.CHECKS, checks.settings().checkLevel());
        terms.putAll(new TreeMap<>(dispatcher.sharedSettings()));
        // This bypasses the dispatcher, since making a group must not wait behind other groups' work on the device.
        Supplier<Task> arrival = () -> preparation.then(() -> awaitMembers(CallFingerprint.of(method, terms)));
        new ControlOperation(tracker, new ControlCall(checks, CallMode.BLOCKING, method, limit, arrival)).run();
        tracker.control().markEstablished();
        dispatcher.open(checks);
        return this;
    }

    private Task awaitMembers(CallFingerprint settings) {
        Task check = tracker.control().compare(settings, ControlPlane.ALL);
        return parent == null
                ? check
                : new SubgroupArrival(check, parent.tracker, members().parentRanks());
    }

    // Closing.

    public void close() {
        close(closingDeadline());
    }

    long closingDeadline() {
        return tracker.clock().nanoTime() + Math.min(timeout().toNanos(), LONGEST_CLOSE.toNanos());
    }

    private void close(long deadline) {
        synchronized (subgroups) {
            if (!tracker.beginClose()) return;
        }
        subgroups.forEach(subgroup -> subgroup.close(deadline));
        tracker.finishOperations(deadline);
        tracker.control().close();
        tracker.recorder().flush();
        try {
            dispatcher.close();
        } finally {
            ProcessStatus.remove(tracker);
            if (parent == null) job.close();
            else parent.subgroups.remove(this);
        }
    }
}
