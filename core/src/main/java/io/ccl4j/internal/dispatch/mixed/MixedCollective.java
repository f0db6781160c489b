package io.ccl4j.internal.dispatch.mixed;

import io.ccl4j.format.Format;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.Operand;
import io.ccl4j.internal.call.Staging;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.internal.protocol.Collective.Kind;
import io.ccl4j.internal.tensor.Copies;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.spi.Task;
import java.util.ArrayList;
import java.util.List;

/**
 * A collective of a mixed group. It runs within each island, and its data crosses between two islands once: between
 * their leaders or, where each pair of ranks has data of its own, between those ranks.
 */
final class MixedCollective {
    private record Staged(Staging staging, Staging.DenseOperands dense, View nothing) {}

    private final MixedDispatcher dispatcher;
    private final CollectiveCall call;
    private final Steps steps;
    private final Bridge bridge;
    private final Islands islands;
    private final int rank;
    private final int leader;
    private final List<Integer> leaders;

    MixedCollective(MixedDispatcher dispatcher, CollectiveCall call, Steps steps) {
        this.dispatcher = dispatcher;
        this.call = call;
        this.steps = steps;
        bridge = new Bridge(dispatcher.control.links(), steps, Topic.PARTS);
        islands = dispatcher.islands;
        rank = dispatcher.control.members().rank();
        leader = islands.leaderOf(rank, call.root());
        leaders = islands.leaders(call.root());
    }

    /** The calls are compared even with checks off, which costs little beside the crossing. */
    Task start() {
        Task check = steps.afterEngine().then(() -> dispatcher.control.compare(call, ControlPlane.ALL));
        if (call.isEmpty()) return check;
        return check.then(() -> steps.withScratch(
                this::pack, staged -> move(staged).then(() -> steps.run(() -> staged.staging.unpack(Copies::copy)))));
    }

    private Staged pack(MemoryScope scratch) {
        var staging = new Staging(scratch);
        Staging.DenseOperands dense = staging.stage(call, true);
        staging.pack(Copies::copy);
        View nothing = scratch.allocate(dispatcher.memory, call.type(), new long[] {0}, Format.ND)
                .whole();
        return new Staged(staging, dense, nothing);
    }

    private Task move(Staged staged) {
        List<View> inputs =
                staged.dense.in().stream().map(MixedCollective::forAnyThread).toList();
        View in = inputs.isEmpty() ? staged.nothing : inputs.getFirst();
        View out = staged.dense.out().isEmpty()
                ? staged.nothing
                : forAnyThread(staged.dense.out().getFirst());
        var reduction = new MixedReduction(steps, bridge, islands, call, rank);
        return switch (call.kind()) {
            case BROADCAST -> broadcast(rank == call.root() ? in : out);
            case ALL_GATHER -> allGather(out, parts(out, call.out(), staged.nothing), in);
            case GATHER, SCATTER, ALL_TO_ALL ->
                exchange(parts(out, call.out(), staged.nothing), parts(in, call.in(), staged.nothing));
            case ALL_REDUCE -> Task.pipeline(inputs.size(), 1, i -> reduction.allReduce(inputs.get((int) i)));
            case REDUCE -> reduction.reduce(in);
            case REDUCE_SCATTER -> reduction.reduceScatter(out, in, whole -> parts(whole, call.in(), staged.nothing));
            case BARRIER -> Task.done();
        };
    }

    /** The island's calls are asynchronous, so other threads poll them too, even if the user's call blocks. */
    private static View forAnyThread(View dense) {
        return dense.storage().isConfined()
                ? Storage.wrap(dense.sharedSegment(), dense.dtype(), dense.shape())
                        .whole()
                : dense;
    }

    private Task broadcast(View tensor) {
        if (rank == call.root()) return Task.all(List.of(bridge.send(tensor, otherLeaders(), 0), spread(tensor)));
        return (rank == leader ? bridge.recv(tensor, call.root(), 0) : Task.done()).then(() -> spread(tensor));
    }

    /** Gives the island what its leader has. */
    private Task spread(View tensor) {
        return steps.inIsland(inner -> inner.broadcast(Operand.of(tensor), islands.within(leader)));
    }

    private Task allGather(View whole, List<View> parts, View own) {
        List<View> ofIsland = islands.own().stream().map(parts::get).toList();
        Task gathered = steps.inIsland(inner -> inner.gather(
                rank == leader ? Operand.of(ofIsland) : Operand.none(ofIsland.size()), own, islands.within(leader)));
        return gathered.then(() -> rank == leader ? swapParts(parts) : Task.done())
                .then(() -> spread(whole));
    }

    private Task swapParts(List<View> parts) {
        List<Task> crossings = new ArrayList<>();
        List<Integer> own = islands.own();
        crossings.add(Task.pipeline(own.size(), 1, i -> bridge.send(parts.get(own.get((int) i)), otherLeaders(), 0)));
        for (int other : otherLeaders()) {
            List<Integer> theirs = islands.of(other);
            crossings.add(Task.pipeline(theirs.size(), 1, i -> bridge.recv(parts.get(theirs.get((int) i)), other, 0)));
        }
        return Task.all(crossings);
    }

    private Task exchange(List<View> out, List<View> in) {
        List<Task> all = new ArrayList<>();
        for (int peer = 0; peer < in.size(); peer++) {
            if (islands.isOwn(peer)) continue;
            if (in.get(peer).numel() > 0) all.add(bridge.send(in.get(peer), List.of(peer), 0));
            if (out.get(peer).numel() > 0) all.add(bridge.recv(out.get(peer), peer, 0));
        }
        if (call.kind() == Kind.ALL_TO_ALL || islands.isOwn(call.root())) {
            all.add(steps.inIsland(inner -> inner.allToAll(
                    Operand.of(islands.own().stream().map(out::get).toList()),
                    Operand.of(islands.own().stream().map(in::get).toList()))));
        }
        return Task.all(all);
    }

    private List<Integer> otherLeaders() {
        return leaders.stream().filter(each -> each != leader).toList();
    }

    private static List<View> parts(View dense, Operand operand, View nothing) {
        List<View> parts = new ArrayList<>();
        long offset = 0;
        for (long count : operand.counts()) {
            parts.add(count == 0 ? nothing : Bridge.slice(dense, offset, count));
            offset += count;
        }
        return parts;
    }
}
