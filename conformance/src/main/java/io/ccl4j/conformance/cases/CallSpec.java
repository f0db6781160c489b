package io.ccl4j.conformance.cases;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/**
 * The parameters of one call of a collective.
 *
 * @param number distinguishes the calls of a sweep, and varies their roots and their uneven sizes
 */
record CallSpec(int number, TensorSpec tensors, Arrangement arrangement, boolean async) {
    /** How a call passes the input or output that has one piece for each rank. */
    enum Arrangement {
        /** One tensor, with the pieces one after another on dimension 0. */
        JOINED,
        /** One tensor, with a new dimension 0. */
        STACKED,
        LIST,
        /** A list whose sizes differ. */
        UNEVEN,
        /** One tensor, with the number of rows for each rank. */
        SPLITS;

        boolean isList() {
            return this == LIST || this == UNEVEN;
        }

        boolean isEven() {
            return this != UNEVEN && this != SPLITS;
        }
    }

    /**
     * The type, reduction, layouts and shape of a call's tensors. Odd ranks swap the two layouts, so that the ranks
     * also differ from each other.
     *
     * @param shape the shape of one rank's piece
     */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record TensorSpec(DType type, ReduceOp op, TensorLayout from, TensorLayout to, long... shape) {
        static TensorSpec plain(DType type, long... shape) {
            return new TensorSpec(type, ReduceOp.SUM, TensorLayout.PLAIN, TensorLayout.PLAIN, shape);
        }

        TensorSpec with(ReduceOp newOp) {
            return new TensorSpec(type, newOp, from, to, shape);
        }

        TensorSpec between(TensorLayout newFrom, TensorLayout newTo) {
            return new TensorSpec(type, op, newFrom, newTo, shape);
        }

        boolean fits(Arrangement arrangement) {
            if (arrangement == Arrangement.STACKED) return from.takesMoreDimensions() && to.takesMoreDimensions();
            return arrangement.isEven() || shape.length > 0;
        }
    }

    DType type() {
        return tensors.type;
    }

    ReduceOp op() {
        return tensors.op;
    }

    int root(RankContext rank) {
        return number % rank.size();
    }

    TensorLayout in(RankContext rank) {
        return rank.id() % 2 == 0 ? tensors.from : tensors.to;
    }

    TensorLayout out(RankContext rank) {
        return rank.id() % 2 == 0 ? tensors.to : tensors.from;
    }

    /** The shape of a piece. In an uneven arrangement, one piece in five is empty. */
    long[] shape(int piece) {
        long[] shape = tensors.shape.clone();
        int extra = (number + piece) % 5;
        if (!arrangement.isEven()) shape[0] = extra == 4 ? 0 : shape[0] + extra;
        return shape;
    }

    /** The pieces as one tensor. */
    TensorData join(List<TensorData> pieces) {
        TensorData joined = TensorData.concat(pieces);
        if (arrangement != Arrangement.STACKED) return joined;
        return joined.reshape(LongStream.concat(LongStream.of(pieces.size()), LongStream.of(tensors.shape))
                .toArray());
    }

    @Override
    public String toString() {
        return "trial %d (%s%s, %s, %s, %s to %s%s)"
                .formatted(
                        number,
                        tensors.type,
                        Arrays.toString(tensors.shape),
                        tensors.op,
                        arrangement,
                        tensors.from,
                        tensors.to,
                        async ? ", async" : "");
    }
}
