package io.ccl4j.conformance.cases;

import static io.ccl4j.conformance.cases.Trial.Arrangement.JOINED;
import static io.ccl4j.conformance.cases.Trial.Arrangement.LIST;
import static io.ccl4j.conformance.cases.Trial.Arrangement.SPLITS;
import static io.ccl4j.conformance.cases.Trial.Arrangement.STACKED;
import static io.ccl4j.conformance.cases.Trial.Arrangement.UNEVEN;

import io.ccl4j.AsyncGroup;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.cases.Trial.Arrangement;
import io.ccl4j.conformance.reference.Data;
import io.ccl4j.conformance.reference.Reduction;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * What a collective means: for any trial, the tensors that a rank gives it and what they hold afterwards.
 *
 * @param perRank whether one side has a piece for each rank
 */
record Collective(
        String name,
        boolean reduces,
        boolean perRank,
        List<Arrangement> arrangements,
        BiFunction<Rank, Trial, Call> prepare) {

    private static final List<Arrangement> PIECES = List.of(JOINED, LIST, STACKED, UNEVEN);

    static final List<Collective> ALL = List.of(
            new Collective("broadcast", false, false, List.of(JOINED), Collective::broadcast),
            new Collective("allReduce", true, false, List.of(JOINED, LIST, UNEVEN), Collective::allReduce),
            new Collective("reduce", true, false, List.of(JOINED), Collective::reduce),
            new Collective("allGather", false, true, PIECES, Collective::allGather),
            new Collective("gather", false, true, PIECES, Collective::gather),
            new Collective("scatter", false, true, PIECES, Collective::scatter),
            new Collective("reduceScatter", true, true, PIECES, Collective::reduceScatter),
            new Collective(
                    "allToAll", false, true, List.of(JOINED, LIST, STACKED, UNEVEN, SPLITS), Collective::allToAll));

    /** A call whose tensors are ready, in both its forms. */
    record Call(Consumer<ProcessGroup> blocking, Function<AsyncGroup, Work> async) {}

    /** Runs a trial as a step of its own. */
    void run(Rank rank, Trial trial) {
        rank.step(trial, () -> {
            Call call = prepare.apply(rank, trial);
            if (trial.async()) call.async.apply(rank.group().async()).await();
            else call.blocking.accept(rank.group());
        });
    }

    private static Call broadcast(Rank rank, Trial trial) {
        int root = trial.root(rank);
        Data data = piece(rank, trial, 0);
        Tensor tensor = rank.id() == root ? rank.input(data, trial.in(rank)) : rank.output(data, trial.in(rank));
        return new Call(g -> g.broadcast(tensor, root), g -> g.broadcast(tensor, root));
    }

    private static Call allReduce(Rank rank, Trial trial) {
        ReduceOp op = trial.op();
        List<Tensor> tensors = new ArrayList<>();
        for (int i = 0; i < (trial.arrangement().isList() ? 3 : 1); i++) {
            long[] shape = trial.shape(i);
            Reduction reduction = reduction(rank, trial, i, Data.count(shape));
            tensors.add(rank.inPlace(
                    reduction.input(rank.id(), 0, shape),
                    rank.shared(reduction.answer(0, shape)),
                    i == 1 ? trial.out(rank) : trial.in(rank)));
        }
        if (tensors.size() > 1) return new Call(g -> g.allReduce(tensors, op), g -> g.allReduce(tensors, op));
        return new Call(g -> g.allReduce(tensors.getFirst(), op), g -> g.allReduce(tensors.getFirst(), op));
    }

    private static Call reduce(Rank rank, Trial trial) {
        int root = trial.root(rank);
        long[] shape = trial.shape(0);
        Reduction reduction = reduction(rank, trial, 0, Data.count(shape));
        Data own = reduction.input(rank.id(), 0, shape);
        Tensor tensor = rank.inPlace(own, rank.id() == root ? reduction.answer(0, shape) : own, trial.in(rank));
        return new Call(g -> g.reduce(tensor, root, trial.op()), g -> g.reduce(tensor, root, trial.op()));
    }

    private static Call allGather(Rank rank, Trial trial) {
        List<Data> pieces = pieces(rank, trial, from -> from);
        Tensor in = rank.input(pieces.get(rank.id()), trial.in(rank));
        List<Tensor> out = outputs(rank, trial, pieces);
        if (trial.arrangement().isList()) return new Call(g -> g.allGather(out, in), g -> g.allGather(out, in));
        return new Call(g -> g.allGather(out.getFirst(), in), g -> g.allGather(out.getFirst(), in));
    }

    private static Call gather(Rank rank, Trial trial) {
        int root = trial.root(rank);
        List<Data> pieces = pieces(rank, trial, from -> from);
        Tensor in = rank.input(pieces.get(rank.id()), trial.in(rank));
        List<Tensor> out = rank.id() == root ? outputs(rank, trial, pieces) : offTheRoot(rank, trial, pieces);
        if (trial.arrangement().isList() || out.isEmpty()) {
            return new Call(g -> g.gather(out, in, root), g -> g.gather(out, in, root));
        }
        return new Call(g -> g.gather(out.getFirst(), in, root), g -> g.gather(out.getFirst(), in, root));
    }

    private static Call scatter(Rank rank, Trial trial) {
        int root = trial.root(rank);
        List<Data> pieces = pieces(rank, trial, to -> to);
        Tensor out = rank.output(pieces.get(rank.id()), trial.out(rank));
        List<Tensor> in = rank.id() == root ? inputs(rank, trial, pieces) : offTheRoot(rank, trial, pieces);
        if (trial.arrangement().isList() || in.isEmpty()) {
            return new Call(g -> g.scatter(out, in, root), g -> g.scatter(out, in, root));
        }
        return new Call(g -> g.scatter(out, in.getFirst(), root), g -> g.scatter(out, in.getFirst(), root));
    }

    private static Call reduceScatter(Rank rank, Trial trial) {
        ReduceOp op = trial.op();
        long[] firsts = new long[rank.size() + 1];
        for (int to = 0; to < rank.size(); to++) firsts[to + 1] = firsts[to] + Data.count(trial.shape(to));
        Reduction reduction = reduction(rank, trial, 0, firsts[rank.size()]);
        List<Data> pieces = IntStream.range(0, rank.size())
                .mapToObj(to -> reduction.input(rank.id(), firsts[to], trial.shape(to)))
                .toList();
        Tensor out = rank.output(reduction.answer(firsts[rank.id()], trial.shape(rank.id())), trial.out(rank));
        List<Tensor> in = inputs(rank, trial, pieces);
        if (trial.arrangement().isList()) {
            return new Call(g -> g.reduceScatter(out, in, op), g -> g.reduceScatter(out, in, op));
        }
        return new Call(g -> g.reduceScatter(out, in.getFirst(), op), g -> g.reduceScatter(out, in.getFirst(), op));
    }

    private static Call allToAll(Rank rank, Trial trial) {
        // The stride is 2 modulo 5, so uneven sizes differ by direction and by peer.
        int stride = 5 * rank.size() + 2;
        List<Data> received = pieces(rank, trial, from -> from * stride + rank.id());
        List<Data> sent = pieces(rank, trial, to -> rank.id() * stride + to);
        List<Tensor> outs = outputs(rank, trial, received);
        List<Tensor> ins = inputs(rank, trial, sent);
        if (trial.arrangement().isList()) return new Call(g -> g.allToAll(outs, ins), g -> g.allToAll(outs, ins));
        Tensor out = outs.getFirst();
        Tensor in = ins.getFirst();
        if (trial.arrangement() != SPLITS) return new Call(g -> g.allToAll(out, in), g -> g.allToAll(out, in));
        long[] outRows = received.stream().mapToLong(piece -> piece.shape()[0]).toArray();
        long[] inRows = sent.stream().mapToLong(piece -> piece.shape()[0]).toArray();
        return new Call(g -> g.allToAll(out, in, outRows, inRows), g -> g.allToAll(out, in, outRows, inRows));
    }

    private static Reduction reduction(Rank rank, Trial trial, int key, long count) {
        return new Reduction(seed(rank, trial, key), trial.op(), trial.type(), rank.size(), count, false);
    }

    private static Data piece(Rank rank, Trial trial, int key) {
        return Data.random(seed(rank, trial, key), trial.type(), trial.shape(key));
    }

    /** Several trials may share a step. */
    private static long seed(Rank rank, Trial trial, int key) {
        return 1_000_003 * rank.seed(trial.number()) + key;
    }

    private static List<Data> pieces(Rank rank, Trial trial, IntUnaryOperator keyOfRank) {
        return IntStream.range(0, rank.size())
                .mapToObj(each -> piece(rank, trial, keyOfRank.applyAsInt(each)))
                .toList();
    }

    private static List<Tensor> inputs(Rank rank, Trial trial, List<Data> pieces) {
        return arrange(trial, pieces, data -> rank.input(data, trial.in(rank)));
    }

    private static List<Tensor> outputs(Rank rank, Trial trial, List<Data> pieces) {
        return arrange(trial, pieces, data -> rank.output(data, trial.out(rank)));
    }

    /** Nothing, or a tensor that must be neither read nor written. */
    private static List<Tensor> offTheRoot(Rank rank, Trial trial, List<Data> pieces) {
        if (trial.arrangement() != JOINED) return List.of();
        return inputs(rank, trial, pieces.stream().map(Data::decoy).toList());
    }

    private static List<Tensor> arrange(Trial trial, List<Data> pieces, Function<Data, Tensor> create) {
        return trial.arrangement().isList()
                ? pieces.stream().map(create).toList()
                : List.of(create.apply(trial.join(pieces)));
    }
}
