package io.ccl4j.mesh.ops;

import io.ccl4j.ReduceOp;
import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.internal.Placements;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * An operator on given shapes: the shape of its result, and the strategies by which it can run.
 *
 * <p>As in an einsum, each loop index runs along one dimension of some operands. Sharding those operands on that
 * dimension, and replicating the others, gives a sharded result, or a partial one if the index is summed over. A
 * partial sum or average also passes through any operand in which the operator is linear.
 */
final class OperatorSignature {
    /** Stands for the dimension of an operand that does not depend on the loop index. */
    private static final int ABSENT = -1;

    private static final Placement REPLICATE = Placement.replicate();
    private static final List<Placement> LINEAR = List.of(Placement.partial(), Placement.partial(ReduceOp.AVG));

    private final String name;
    private final long[] shape;
    private final List<Strategy> strategies = new ArrayList<>();

    private OperatorSignature(String name, long[] shape, int operands) {
        this.name = name;
        this.shape = shape;
        strategies.add(new Strategy(Placements.replicated(operands), REPLICATE));
    }

    static OperatorSignature matmul(long[] a, long[] b) {
        String errorPrefix = "cannot multiply shape " + Arrays.toString(a) + " by " + Arrays.toString(b) + ": ";
        if (a.length < 2 || b.length < 2) {
            throw new IllegalArgumentException(errorPrefix + "each needs two or more dimensions");
        }
        if (a[a.length - 1] != b[b.length - 2])
            throw new IllegalArgumentException(errorPrefix + "the inner sizes differ");
        long[] batchesOfA = Arrays.copyOf(a, a.length - 2);
        long[] batchesOfB = Arrays.copyOf(b, b.length - 2);
        long[] batches = broadcast(batchesOfA, batchesOfB, errorPrefix);
        long[] shape = Arrays.copyOf(batches, batches.length + 2);
        shape[batches.length] = a[a.length - 2];
        shape[batches.length + 1] = b[b.length - 1];

        var signature = new OperatorSignature("matmul", shape, 2);
        signature.elementwise(batches, batchesOfA, batchesOfB);
        signature.index(Placement.shard(batches.length), a.length - 2, ABSENT);
        signature.index(Placement.shard(batches.length + 1), ABSENT, b.length - 1);
        signature.index(Placement.partial(), a.length - 1, b.length - 2);
        for (Placement partial : LINEAR) {
            signature.strategies.add(new Strategy(List.of(partial, REPLICATE), partial));
            signature.strategies.add(new Strategy(List.of(REPLICATE, partial), partial));
        }
        return signature;
    }

    static OperatorSignature add(long[] a, long[] b) {
        long[] shape = broadcast(a, b, "cannot add shapes " + Arrays.toString(a) + " and " + Arrays.toString(b) + ": ");
        var signature = new OperatorSignature("add", shape, 2);
        signature.elementwise(shape, a, b);
        for (Placement partial : LINEAR) signature.strategies.add(new Strategy(List.of(partial, partial), partial));
        return signature;
    }

    static OperatorSignature sum(long[] in, List<Integer> summed) {
        List<Integer> kept = IntStream.range(0, in.length)
                .boxed()
                .filter(dim -> !summed.contains(dim))
                .toList();
        var signature = new OperatorSignature(
                "sum", kept.stream().mapToLong(dim -> in[dim]).toArray(), 1);
        for (int dim = 0; dim < in.length; dim++) {
            signature.index(summed.contains(dim) ? Placement.partial() : Placement.shard(kept.indexOf(dim)), dim);
        }
        for (Placement partial : LINEAR) signature.strategies.add(new Strategy(List.of(partial), partial));
        return signature;
    }

    String name() {
        return name;
    }

    long[] shape() {
        return shape;
    }

    List<Strategy> strategies() {
        return strategies;
    }

    /** Adds the strategy that shards one loop index, which runs along the given dimension of each operand. */
    private void index(Placement output, int... dims) {
        List<Placement> inputs = Arrays.stream(dims)
                .mapToObj(dim -> dim == ABSENT ? REPLICATE : Placement.shard(dim))
                .toList();
        strategies.add(new Strategy(inputs, output));
    }

    private void elementwise(long[] result, long[] a, long[] b) {
        for (int dim = 0; dim < result.length; dim++) {
            index(Placement.shard(dim), source(result, dim, a), source(result, dim, b));
        }
    }

    /**
     * The dimension of the operand that matches a dimension of the result, or {@link #ABSENT} if the operand is
     * broadcast along it.
     */
    private static int source(long[] result, int dim, long[] operand) {
        int own = dim - (result.length - operand.length);
        return own >= 0 && operand[own] == result[dim] ? own : ABSENT;
    }

    private static long[] broadcast(long[] a, long[] b, String errorPrefix) {
        long[] shape = new long[Math.max(a.length, b.length)];
        for (int back = 1; back <= shape.length; back++) {
            long left = back <= a.length ? a[a.length - back] : 1;
            long right = back <= b.length ? b[b.length - back] : 1;
            if (left != right && left != 1 && right != 1) {
                throw new IllegalArgumentException(
                        errorPrefix + "sizes " + left + " and " + right + " do not broadcast");
            }
            shape[shape.length - back] = left == 1 ? right : left;
        }
        return shape;
    }
}
