package io.ccl4j.mesh;

import io.ccl4j.ReduceOp;
import java.util.Objects;

/** How a tensor is spread over the ranks along one dimension of a mesh. */
public sealed interface Placement {
    /**
     * Each rank holds a contiguous range of the tensor's dimension {@code dim}. A negative dimension counts from the
     * end.
     */
    static Placement shard(int dim) {
        return new Shard(dim);
    }

    /** Each rank holds the same values. */
    static Placement replicate() {
        return new Replicate();
    }

    /** The values are the sum of what the ranks hold. */
    static Placement partial() {
        return new Partial(ReduceOp.SUM);
    }

    /**
     * The values are the reduction of what the ranks hold.
     *
     * @throws IllegalArgumentException for {@link ReduceOp#premulSum}
     */
    static Placement partial(ReduceOp op) {
        return new Partial(op);
    }

    /** See {@link Placement#shard}. */
    record Shard(int dim) implements Placement {
        @Override
        public String toString() {
            return "shard(" + dim + ")";
        }
    }

    /** See {@link Placement#replicate}. */
    record Replicate() implements Placement {
        @Override
        public String toString() {
            return "replicate()";
        }
    }

    /** See {@link Placement#partial(ReduceOp)}. */
    record Partial(ReduceOp op) implements Placement {
        public Partial {
            if (Objects.requireNonNull(op, "op").kind() == ReduceOp.Kind.PREMUL_SUM) {
                throw new IllegalArgumentException(op + " is no placement; scale the local tensor, and use partial()");
            }
        }

        @Override
        public String toString() {
            return op.equals(ReduceOp.SUM) ? "partial()" : "partial(" + op + ")";
        }
    }
}
