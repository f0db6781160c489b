package io.ccl4j.conformance.cases;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.conformance.reference.Data;
import io.ccl4j.conformance.reference.Form;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;

/**
 * One call of a collective.
 *
 * @param number tells the trials of a sweep apart, and varies their roots and their uneven sizes
 */
record Trial(int number, Load load, Arrangement arrangement, boolean async) {
    /** How the side that has a piece for each rank is given. */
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
     * What the tensors are like. Odd ranks swap the two forms, so that ranks differ in them too.
     *
     * @param shape of one rank's piece
     */
    @SuppressWarnings("ArrayRecordComponent") // never compared
    record Load(DType type, ReduceOp op, Form from, Form to, long... shape) {
        static Load plain(DType type, long... shape) {
            return new Load(type, ReduceOp.SUM, Form.PLAIN, Form.PLAIN, shape);
        }

        Load with(ReduceOp newOp) {
            return new Load(type, newOp, from, to, shape);
        }

        Load between(Form newFrom, Form newTo) {
            return new Load(type, op, newFrom, newTo, shape);
        }

        boolean fits(Arrangement arrangement) {
            if (arrangement == Arrangement.STACKED) return from.takesMoreDimensions() && to.takesMoreDimensions();
            return arrangement.isEven() || shape.length > 0;
        }
    }

    DType type() {
        return load.type;
    }

    ReduceOp op() {
        return load.op;
    }

    int root(Rank rank) {
        return number % rank.size();
    }

    Form in(Rank rank) {
        return rank.id() % 2 == 0 ? load.from : load.to;
    }

    Form out(Rank rank) {
        return rank.id() % 2 == 0 ? load.to : load.from;
    }

    /** The shape of a piece. Where they are uneven, one in five is empty. */
    long[] shape(int piece) {
        long[] shape = load.shape.clone();
        int extra = (number + piece) % 5;
        if (!arrangement.isEven()) shape[0] = extra == 4 ? 0 : shape[0] + extra;
        return shape;
    }

    /** The pieces as one tensor. */
    Data join(List<Data> pieces) {
        Data joined = Data.concat(pieces);
        if (arrangement != Arrangement.STACKED) return joined;
        return joined.reshape(LongStream.concat(LongStream.of(pieces.size()), LongStream.of(load.shape))
                .toArray());
    }

    @Override
    public String toString() {
        return "trial %d (%s%s, %s, %s, %s to %s%s)"
                .formatted(
                        number,
                        load.type,
                        Arrays.toString(load.shape),
                        load.op,
                        arrangement,
                        load.from,
                        load.to,
                        async ? ", async" : "");
    }
}
