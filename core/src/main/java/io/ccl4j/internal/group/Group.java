package io.ccl4j.internal.group;

import io.ccl4j.CclException;
import io.ccl4j.Work;
import io.ccl4j.internal.op.Call;
import io.ccl4j.internal.op.Calls;
import io.ccl4j.internal.op.Consensus;
import io.ccl4j.internal.op.Engine;
import io.ccl4j.internal.op.Execution;
import io.ccl4j.internal.op.Operations;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.op.Transfer;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.transport.store.StoreClient;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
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
    private final Engine engine;
    private final Calls calls;
    private final Set<Group> subgroups = ConcurrentHashMap.newKeySet();

    private Group(Job job, @Nullable Group parent, Members members, Options options, Blueprint blueprint) {
        this.job = job;
        this.parent = parent;
        this.members = members;
        this.options = options;
        this.blueprint = blueprint;
        Memory memory = blueprint.memory(job);
        var peers = new Peers(job.endpoint().open(members.id(), members.inWorld()), members.rank(), members.size());
        operations = new Operations(members.name(), peers, job.watcher(), options.timeout());
        engine = blueprint.engine(job, operations);
        calls = new Calls(memory, members.rank(), members.size());
    }

    public static Group world(Options options, @Nullable StoreClient store) {
        var blueprint = Blueprint.of(Backends.choose(options.get(Options.BACKEND)), options);
        Job job = Job.join(options, store);
        try {
            return new Group(job, null, Members.world(job.rank(), job.cards().size()), options, blueprint).open("init");
        } catch (RuntimeException e) {
            job.close();
            throw e;
        }
    }

    public Group subgroup(int[] ranks, Map<String, String> ownOptions) {
        operations.checkUsable();
        Options merged = options.ofSubgroup(ownOptions);
        var own = Blueprint.of(blueprint.choice(), merged);
        var subgroup = new Group(job, this, members.subgroup(ranks), merged, own);
        synchronized (subgroups) {
            operations.checkUsable();
            subgroups.add(subgroup);
        }
        return subgroup.open("newGroup");
    }

    /** The path of every operation: check it, hold its tensors, then let the engine agree, launch and finish. */
    public Work submit(List<Transfer> transfers, boolean batched, boolean async) {
        operations.checkUsable();
        var held = new Scratch();
        Call call;
        try {
            call = calls.prepare(transfers, batched, async, held);
        } catch (RuntimeException e) {
            held.close();
            throw e;
        }
        return operations.run(call, held, async, operation -> engine.start(call, operation));
    }

    public Members members() {
        return members;
    }

    public Memory memory() {
        return calls.memory();
    }

    public String backend() {
        return blueprint.choice().backend().name();
    }

    public Duration timeout() {
        return operations.timeout();
    }

    public @Nullable CclException failure() {
        return operations.failure();
    }

    public void close() {
        close(System.nanoTime() + Math.min(timeout().toNanos(), LONGEST_CLOSE.toNanos()));
    }

    private void close(long deadline) {
        synchronized (subgroups) {
            if (!operations.stopAdmitting()) return;
        }
        subgroups.forEach(subgroup -> subgroup.close(deadline));
        operations.finish(deadline);
        engine.close();
        if (parent == null) job.close();
        else parent.subgroups.remove(this);
    }

    /** Returns once all members have arrived with the same settings. */
    private Group open(String what) {
        Map<String, String> terms = new LinkedHashMap<>();
        terms.put("the backend", backend());
        if (parent != null)
            terms.put("the order of the ranks", members.inParent().toString());
        terms.put(Options.CHECKS, blueprint.checked() ? "on" : "off");
        terms.putAll(new TreeMap<>(engine.sharedSettings()));
        try {
            operations.run(what, _ -> Execution.of(new Consensus(operations.peers(), terms)));
            engine.open();
            return this;
        } catch (RuntimeException e) {
            close();
            throw e;
        }
    }
}
