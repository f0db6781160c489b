package io.ccl4j.internal.call;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.op.Subject;
import io.ccl4j.internal.op.Terms;
import io.ccl4j.internal.tensor.Scratch;
import io.ccl4j.internal.tensor.View;
import java.util.List;
import java.util.stream.Stream;

/**
 * A collective on tensors, in the one form that every engine takes.
 *
 * @param root 0 if it has none
 * @param op SUM if it reduces nothing
 */
public record Collective(Kind kind, DType type, Side out, Side in, int root, ReduceOp op) {
    public enum Kind {
        BROADCAST("broadcast"),
        ALL_REDUCE("allReduce"),
        REDUCE("reduce"),
        ALL_GATHER("allGather"),
        REDUCE_SCATTER("reduceScatter"),
        GATHER("gather"),
        SCATTER("scatter"),
        ALL_TO_ALL("allToAll");

        private final String method;

        Kind(String method) {
            this.method = method;
        }

        /** Whether each pair of ranks has its own counts, which no third rank knows. */
        public boolean isExchange() {
            return this == GATHER || this == SCATTER || this == ALL_TO_ALL;
        }

        boolean hasRoot() {
            return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
        }

        public boolean reduces() {
            return this == ALL_REDUCE || this == REDUCE || this == REDUCE_SCATTER;
        }
    }

    /** Checks the tensors, and has {@code held} keep them. */
    public Collective admit(Caller caller, boolean async, Scratch held) {
        admit(out.tensors(), true, caller, async, held);
        if (!isInPlace()) admit(in.tensors(), false, caller, async, held);
        Caller.checkApart(out.tensors());
        return this;
    }

    private void admit(List<View> views, boolean written, Caller caller, boolean async, Scratch held) {
        for (int i = 0; i < views.size(); i++) {
            View view = views.get(i);
            if (view.dtype() != type) {
                throw new IllegalArgumentException("the tensors of " + kind.method
                        + " must have one type, but there are " + type + " and " + view.dtype());
            }
            caller.admit(view, written, async, held);
        }
    }

    /** Whether the result replaces the input. */
    @SuppressWarnings("ReferenceEquality") // one side in both roles, not two that look alike
    public boolean isInPlace() {
        return out == in;
    }

    /** Whether no rank has anything to move. */
    public boolean isEmpty() {
        return !kind.isExchange() && out.total() == 0 && in.total() == 0;
    }

    public Terms terms(int rank) {
        Terms terms = Terms.of(kind.method).and("the type", type);
        if (!kind.isExchange()) {
            boolean byOutput = kind == Kind.ALL_GATHER || in.tensors().isEmpty();
            terms.and("the number of elements", (byOutput ? out : in).counts());
        }
        if (kind.hasRoot()) terms.and("the root", root);
        if (kind.reduces()) terms.and("the reduction", op);

        return kind.isExchange() ? terms.exchanging(rank, in.counts(), out.counts()) : terms;
    }

    public List<View> views() {
        if (isInPlace()) return in.tensors();
        return Stream.concat(out.tensors().stream(), in.tensors().stream()).toList();
    }

    public Subject subject() {
        return new Subject(kind.method, Math.max(in.total(), out.total()) * type.byteSize());
    }
}
