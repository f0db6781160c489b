package io.ccl4j.internal.group;

import io.ccl4j.CclException;
import io.ccl4j.Pending;
import io.ccl4j.Work;
import io.ccl4j.internal.call.Caller;
import io.ccl4j.internal.call.Collective;
import io.ccl4j.internal.call.Collectives;
import io.ccl4j.internal.call.Parcel;
import io.ccl4j.internal.call.PointToPoint;
import io.ccl4j.internal.call.PointToPointChecks;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.op.Consensus;
import io.ccl4j.internal.op.Engine;
import io.ccl4j.internal.op.Execution;
import io.ccl4j.internal.op.Mode;
import io.ccl4j.internal.op.Operations;
import io.ccl4j.internal.op.Outcome;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.op.Recorder;
import io.ccl4j.internal.op.Subject;
import io.ccl4j.internal.op.Terms;
import io.ccl4j.internal.op.Ticket;
import io.ccl4j.internal.tensor.Mark;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import io.ccl4j.transport.store.StoreClient;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One rank's side of a group: its making, the path that every operation takes, and its end. */
public final class Group {
    private static final Duration LONGEST_CLOSE = Duration.ofSeconds(10);

    private final Job job;
    private final @Nullable Group parent;
    private final Members members;
    private final Options options;
    private final Blueprint blueprint;
    private final Operations operations;
    private final Peers ballot;
    private final Engine engine;
    private final Caller caller;
    private final Set<Group> subgroups = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean hasDecided = new AtomicBoolean();

    /** A group without a parent holds the job. */
    private Group(
            Job job, @Nullable Group parent, Members members, Options options, Blueprint blueprint, Recorder recorder) {
        this.job = job;
        this.parent = parent;
        this.members = members;
        this.options = options;
        this.blueprint = blueprint;
        caller = new Caller(
                blueprint.memory(job), members.rank(), members.size(), members.describe(), blueprint.rules());
        operations = new Operations(
                members.name(), progress -> peers(members.id(), progress), blueprint.rules(), job.watcher(), recorder);
        engine = blueprint.engine(job, members, operations);
        ballot = peers(members.ballotId(), () -> 0);
    }

    public static Group world(Options options, @Nullable StoreClient store) {
        var blueprint = Blueprint.ofWorld(options);
        Job job = Job.join(options, blueprint, store);
        Group world;
        try {
            var everyone = Members.world(job.rank(), job.cards().size());
            world = new Group(job, null, everyone, options, blueprint, new Recorder(job.rank()));
        } catch (RuntimeException e) {
            job.close();
            throw e;
        }
        return world.open("init");
    }

    public Group subgroup(int[] ranks, Map<String, String> ownOptions) {
        operations.checkUsable();
        Options merged = options.ofSubgroup(ownOptions);
        var own = blueprint.with(merged);
        var subgroup = new Group(job, this, members.subgroup(ranks), merged, own, new Recorder(recorder()));
        synchronized (subgroups) {
            operations.checkUsable();
            subgroups.add(subgroup);
        }
        return subgroup.open("newGroup");
    }

    public Group split(int color, int key) {
        if (color < 0) throw new IllegalArgumentException("color " + color + " is negative");
        byte[] own = ByteBuffer.allocate(8).putInt(color).putInt(key).array();
        List<ByteBuffer> all = new ByteArrays(this)
                .allGather("split", own).stream().map(ByteBuffer::wrap).toList();
        int[] ranks = IntStream.range(0, all.size())
                .filter(rank -> all.get(rank).getInt(0) == color)
                .boxed()
                .sorted(Comparator.comparingInt(rank -> all.get(rank).getInt(4)))
                .mapToInt(Integer::intValue)
                .toArray();
        return subgroup(ranks, Map.of());
    }

    /** A group of the members that call this too. It has no parent, so that closing this one leaves it open. */
    public Group shrink() {
        checkHasPeers("shrink");
        operations.checkOpen();
        if (hasDecided.getAndSet(true)) throw new IllegalStateException("a group can be shrunk only once");
        operations.fail(new CclException("rank " + members.rank() + " has called shrink()"));
        job.hold();
        try {
            operations.drain(closingDeadline());
            engine.close();
            memory().checkNotLost();
            int[] survivors = new Survivors(ballot, timeout()).find();
            ballot.leave(new CclException("the survivors are known"));
            var own = blueprint.with(options);
            var shrunk = new Group(job, null, members.survivors(survivors), options, own, new Recorder(recorder()));
            job.hold();
            return shrunk.open("shrink");
        } finally {
            ballot.close();
            job.close();
        }
    }

    /** The path of sends and receives: check them, hold their tensors, then let the engine agree, launch and finish. */
    public Work submit(List<Transfer> transfers, boolean batched, Mode mode) {
        var held = new Scratch();
        Mark after = mark(mode, held);
        PointToPoint call = admit(
                held, () -> new PointToPointChecks(caller).prepare(transfers, batched, mode.async(), held, after));
        return operations.run(
                operations.ticket(call.subject()),
                held,
                after,
                mode.async(),
                operation -> engine.start(call, operation));
    }

    /** The same path, for a collective. */
    public Work submit(Function<Collectives, Collective> describe, Mode mode) {
        var held = new Scratch();
        Mark after = mark(mode, held);
        Collective call =
                admit(held, () -> describe.apply(new Collectives(caller)).admit(caller, mode.async(), held));
        Ticket ticket = operations.collectiveTicket(call.subject(), timeout());
        return operations.run(ticket, held, after, mode.async(), operation -> engine.start(call, operation));
    }

    /** The same path, for tensors that describe themselves. {@code result} makes the user's result of those that arrive. */
    public <T> Pending<T> submit(
            Parcel.Direction direction, List<View> tensors, int peer, Mode mode, Function<List<View>, T> result) {
        if (!direction.sends()) checkHasPeers(direction.method());
        var held = new Scratch();
        Mark after = mark(mode, held);
        Parcel call = admit(held, () -> new Parcel(caller, direction, tensors, peer, mode.async(), held));
        Work work = operations.run(
                operations.ticket(call.subject()),
                held,
                after,
                mode.async(),
                operation -> engine.start(call, operation));
        return new Outcome<>(work, () -> result.apply(call.received()));
    }

    /** A collective without tensors: the ranks agree on its terms, and then exchange its messages over host links. */
    public Work meet(Terms terms, Function<Peers, Task> messages, Duration limit, Mode mode) {
        var held = new Scratch();
        Mark after = mark(mode, held);
        Peers peers = operations.peers();
        Supplier<Task> start = () -> Consensus.on(terms, peers).then(() -> messages.apply(peers));
        Ticket ticket = operations.collectiveTicket(new Subject(terms.operation(), 0), limit);
        return operations.run(ticket, held, after, mode.async(), operation -> engine.meet(start, operation));
    }

    /** Sends or receives over a host link, and waits for it. */
    void transfer(Subject what, Function<Peers, Task> messages) {
        operations.checkUsable();
        operations.run(operations.ticket(what), _ -> overLinks(messages));
    }

    /** Like {@link #transfer}, without waiting. {@code check} may refuse, and holds what the messages need. */
    void begin(Subject what, Function<Scratch, Function<Peers, Task>> check) {
        var held = new Scratch();
        Function<Peers, Task> messages = admit(held, () -> check.apply(held));
        operations.run(operations.ticket(what), held, Mark.PASSED, true, _ -> overLinks(messages));
    }

    public Shares shares() {
        return new Shares(this, job);
    }

    void checkUsable() {
        operations.checkUsable();
    }

    void checkHasPeers(String operation) {
        if (isFake()) throw new CclException("the fake backend has no peers, so " + operation + " has nothing to give");
    }

    public Recorder recorder() {
        return operations.recorder();
    }

    public Caller caller() {
        return caller;
    }

    public Engine engine() {
        return engine;
    }

    public Members members() {
        return members;
    }

    public Memory memory() {
        return caller.memory();
    }

    public String backend() {
        return blueprint.backendName();
    }

    public Duration timeout() {
        return operations.timeout();
    }

    public @Nullable CclException failure() {
        return operations.failure();
    }

    public void close() {
        close(closingDeadline());
    }

    private long closingDeadline() {
        return System.nanoTime() + Math.min(timeout().toNanos(), LONGEST_CLOSE.toNanos());
    }

    private Peers peers(long id, LongSupplier progress) {
        if (isFake()) return new Peers(job.endpoint().open(id, new int[] {0}, (_, _) -> 0), 0, 1);
        return new Peers(
                job.endpoint().open(id, members.inWorld(), (_, _) -> progress.getAsLong()),
                members.rank(),
                members.size());
    }

    private void close(long deadline) {
        synchronized (subgroups) {
            if (!operations.stopAdmitting()) return;
        }
        subgroups.forEach(subgroup -> subgroup.close(deadline));
        operations.finish(deadline);
        operations.peers().close();
        // So that members who shrink do not wait for this one.
        if (!hasDecided.getAndSet(true)) ballot.close();
        engine.close();
        if (parent == null) job.close();
        else parent.subgroups.remove(this);
    }

    private boolean isFake() {
        return blueprint instanceof Fake;
    }

    private Execution overLinks(Function<Peers, Task> messages) {
        return Execution.of(isFake() ? Task.done() : messages.apply(operations.peers()));
    }

    private Mark mark(Mode mode, Scratch held) {
        operations.checkUsable();
        return mode.mark(memory(), held);
    }

    private <T> T admit(Scratch held, Supplier<T> check) {
        try {
            return check.get();
        } catch (RuntimeException e) {
            held.close();
            throw e;
        }
    }

    private Task arrivals(Terms terms) {
        Task consensus = Consensus.on(terms, operations.peers());
        return parent == null ? consensus : new UnlessParentFails(consensus, parent.operations, members.inParent());
    }

    /** Returns once all members have arrived with the same settings. */
    private Group open(String what) {
        Terms terms = Terms.of(what).and("the backend", backend());
        terms.and("the order of the ranks", members.inParent())
                .and(Options.CHECKS, operations.isChecked() ? "on" : "off");
        new TreeMap<>(engine.sharedSettings()).forEach(terms::and);
        try {
            engine.attach();
            // Not through the engine: making a group must not wait behind other groups' work on the device.
            Ticket ticket = operations.collectiveTicket(new Subject(what, 0), timeout());
            operations.run(ticket, _ -> Execution.of(arrivals(terms)));
            operations.peers().markEstablished();
            ballot.markEstablished();
            engine.open();
            return this;
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }
}
