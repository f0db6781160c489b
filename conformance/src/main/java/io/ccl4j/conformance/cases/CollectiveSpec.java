package io.ccl4j.conformance.cases;

import static io.ccl4j.conformance.cases.CallSpec.Arrangement.JOINED;
import static io.ccl4j.conformance.cases.CallSpec.Arrangement.LIST;
import static io.ccl4j.conformance.cases.CallSpec.Arrangement.SPLITS;
import static io.ccl4j.conformance.cases.CallSpec.Arrangement.STACKED;
import static io.ccl4j.conformance.cases.CallSpec.Arrangement.UNEVEN;

import io.ccl4j.AsyncGroup;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.cases.CallSpec.Arrangement;
import io.ccl4j.conformance.reference.Reduction;
import io.ccl4j.conformance.reference.TensorData;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * The definition of a collective: for any {@link CallSpec}, the tensors that a rank passes and what they must hold
 * afterwards.
 *
 * @param perRank whether the input or the output has one piece for each rank
 */
record CollectiveSpec(
        String name,
        boolean reduces,
        boolean perRank,
        List<Arrangement> arrangements,
        BiFunction<RankContext, CallSpec, Call> prepare) {

    private static final List<Arrangement> PIECES = List.of(JOINED, LIST, STACKED, UNEVEN);

    static final List<CollectiveSpec> ALL = List.of(
            new CollectiveSpec("broadcast", false, false, List.of(JOINED), CollectiveSpec::broadcast),
            new CollectiveSpec("allReduce", true, false, List.of(JOINED, LIST, UNEVEN), CollectiveSpec::allReduce),
            new CollectiveSpec("reduce", true, false, List.of(JOINED), CollectiveSpec::reduce),
            new CollectiveSpec("allGather", false, true, PIECES, CollectiveSpec::allGather),
            new CollectiveSpec("gather", false, true, PIECES, CollectiveSpec::gather),
            new CollectiveSpec("scatter", false, true, PIECES, CollectiveSpec::scatter),
            new CollectiveSpec("reduceScatter", true, true, PIECES, CollectiveSpec::reduceScatter),
            new CollectiveSpec(
                    "allToAll", false, true, List.of(JOINED, LIST, STACKED, UNEVEN, SPLITS), CollectiveSpec::allToAll));

    /** A call whose tensors are ready, in its blocking and its async form. */
    record Call(Consumer<ProcessGroup> blocking, Function<AsyncGroup, Work> async) {}

    /** Makes one call, as a step of its own. */
    void run(RankContext rank, CallSpec spec) {
        rank.step(spec, () -> {
            Call call = prepare.apply(rank, spec);
            if (spec.async()) call.async.apply(rank.group().async()).await();
            else call.blocking.accept(rank.group());
        });
    }

    private static Call broadcast(RankContext rank, CallSpec spec) {
        int root = spec.root(rank);
        TensorData data = piece(rank, spec, 0);
        Tensor tensor = rank.id() == root ? rank.input(data, spec.in(rank)) : rank.output(data, spec.in(rank));
        return new Call(g -> g.broadcast(tensor, root), g -> g.broadcast(tensor, root));
    }

    private static Call allReduce(RankContext rank, CallSpec spec) {
        ReduceOp op = spec.op();
        List<Tensor> tensors = new ArrayList<>();
        for (int i = 0; i < (spec.arrangement().isList() ? 3 : 1); i++) {
            long[] shape = spec.shape(i);
            Reduction reduction = reduction(rank, spec, i, TensorData.count(shape));
            tensors.add(rank.inPlace(
                    reduction.input(rank.id(), 0, shape),
                    rank.shared(reduction.answer(0, shape)),
                    i == 1 ? spec.out(rank) : spec.in(rank)));
        }
        if (tensors.size() > 1) return new Call(g -> g.allReduce(tensors, op), g -> g.allReduce(tensors, op));
        return new Call(g -> g.allReduce(tensors.getFirst(), op), g -> g.allReduce(tensors.getFirst(), op));
    }

    private static Call reduce(RankContext rank, CallSpec spec) {
        int root = spec.root(rank);
        long[] shape = spec.shape(0);
        Reduction reduction = reduction(rank, spec, 0, TensorData.count(shape));
        TensorData own = reduction.input(rank.id(), 0, shape);
        Tensor tensor = rank.inPlace(own, rank.id() == root ? reduction.answer(0, shape) : own, spec.in(rank));
        return new Call(g -> g.reduce(tensor, root, spec.op()), g -> g.reduce(tensor, root, spec.op()));
    }

    private static Call allGather(RankContext rank, CallSpec spec) {
        List<TensorData> pieces = pieces(rank, spec, from -> from);
        Tensor in = rank.input(pieces.get(rank.id()), spec.in(rank));
        List<Tensor> out = outputs(rank, spec, pieces);
        if (spec.arrangement().isList()) return new Call(g -> g.allGather(out, in), g -> g.allGather(out, in));
        return new Call(g -> g.allGather(out.getFirst(), in), g -> g.allGather(out.getFirst(), in));
    }

    private static Call gather(RankContext rank, CallSpec spec) {
        int root = spec.root(rank);
        List<TensorData> pieces = pieces(rank, spec, from -> from);
        Tensor in = rank.input(pieces.get(rank.id()), spec.in(rank));
        List<Tensor> out = rank.id() == root ? outputs(rank, spec, pieces) : nonRootArgument(rank, spec, pieces);
        if (spec.arrangement().isList() || out.isEmpty()) {
            return new Call(g -> g.gather(out, in, root), g -> g.gather(out, in, root));
        }
        return new Call(g -> g.gather(out.getFirst(), in, root), g -> g.gather(out.getFirst(), in, root));
    }

    private static Call scatter(RankContext rank, CallSpec spec) {
        int root = spec.root(rank);
        List<TensorData> pieces = pieces(rank, spec, to -> to);
        Tensor out = rank.output(pieces.get(rank.id()), spec.out(rank));
        List<Tensor> in = rank.id() == root ? inputs(rank, spec, pieces) : nonRootArgument(rank, spec, pieces);
        if (spec.arrangement().isList() || in.isEmpty()) {
            return new Call(g -> g.scatter(out, in, root), g -> g.scatter(out, in, root));
        }
        return new Call(g -> g.scatter(out, in.getFirst(), root), g -> g.scatter(out, in.getFirst(), root));
    }

    private static Call reduceScatter(RankContext rank, CallSpec spec) {
        ReduceOp op = spec.op();
        long[] firsts = new long[rank.size() + 1];
        for (int to = 0; to < rank.size(); to++) firsts[to + 1] = firsts[to] + TensorData.count(spec.shape(to));
        Reduction reduction = reduction(rank, spec, 0, firsts[rank.size()]);
        List<TensorData> pieces = IntStream.range(0, rank.size())
                .mapToObj(to -> reduction.input(rank.id(), firsts[to], spec.shape(to)))
                .toList();
        Tensor out = rank.output(reduction.answer(firsts[rank.id()], spec.shape(rank.id())), spec.out(rank));
        List<Tensor> in = inputs(rank, spec, pieces);
        if (spec.arrangement().isList()) {
            return new Call(g -> g.reduceScatter(out, in, op), g -> g.reduceScatter(out, in, op));
        }
        return new Call(g -> g.reduceScatter(out, in.getFirst(), op), g -> g.reduceScatter(out, in.getFirst(), op));
    }

    private static Call allToAll(RankContext rank, CallSpec spec) {
        // The stride is 2 modulo 5, so uneven sizes differ by direction and by peer.
        int stride = 5 * rank.size() + 2;
        List<TensorData> received = pieces(rank, spec, from -> from * stride + rank.id());
        List<TensorData> sent = pieces(rank, spec, to -> rank.id() * stride + to);
        List<Tensor> outs = outputs(rank, spec, received);
        List<Tensor> ins = inputs(rank, spec, sent);
        if (spec.arrangement().isList()) return new Call(g -> g.allToAll(outs, ins), g -> g.allToAll(outs, ins));
        Tensor out = outs.getFirst();
        Tensor in = ins.getFirst();
        if (spec.arrangement() != SPLITS) return new Call(g -> g.allToAll(out, in), g -> g.allToAll(out, in));
        long[] outRows = received.stream().mapToLong(piece -> piece.shape()[0]).toArray();
        long[] inRows = sent.stream().mapToLong(piece -> piece.shape()[0]).toArray();
        return new Call(g -> g.allToAll(out, in, outRows, inRows), g -> g.allToAll(out, in, outRows, inRows));
    }

    private static Reduction reduction(RankContext rank, CallSpec spec, int key, long count) {
        return new Reduction(seed(rank, spec, key), spec.op(), spec.type(), rank.size(), count, false);
    }

    private static TensorData piece(RankContext rank, CallSpec spec, int key) {
        return TensorData.random(seed(rank, spec, key), spec.type(), spec.shape(key));
    }

    /** The seed includes the call's number, because several calls may share a step. */
    private static long seed(RankContext rank, CallSpec spec, int key) {
        return 1_000_003 * rank.seed(spec.number()) + key;
    }

    private static List<TensorData> pieces(RankContext rank, CallSpec spec, IntUnaryOperator keyOfRank) {
        return IntStream.range(0, rank.size())
                .mapToObj(each -> piece(rank, spec, keyOfRank.applyAsInt(each)))
                .toList();
    }

    private static List<Tensor> inputs(RankContext rank, CallSpec spec, List<TensorData> pieces) {
        return arrange(spec, pieces, data -> rank.input(data, spec.in(rank)));
    }

    private static List<Tensor> outputs(RankContext rank, CallSpec spec, List<TensorData> pieces) {
        return arrange(spec, pieces, data -> rank.output(data, spec.out(rank)));
    }

    /**
     * What a rank other than the root passes for the root's argument: an empty list, or a tensor that must be neither
     * read nor written.
     */
    private static List<Tensor> nonRootArgument(RankContext rank, CallSpec spec, List<TensorData> pieces) {
        if (spec.arrangement() != JOINED) return List.of();
        return inputs(rank, spec, pieces.stream().map(TensorData::poison).toList());
    }

    private static List<Tensor> arrange(CallSpec spec, List<TensorData> pieces, Function<TensorData, Tensor> create) {
        return spec.arrangement().isList()
                ? pieces.stream().map(create).toList()
                : List.of(create.apply(spec.join(pieces)));
    }
}
