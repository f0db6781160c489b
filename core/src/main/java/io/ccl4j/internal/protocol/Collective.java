package io.ccl4j.internal.protocol;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.spi.Reducer;
import java.util.Arrays;

/**
 * A collective without its tensors.
 *
 * @param outCounts the elements of each part of the output. A gather, a scatter and an all-to-all have a part for each
 *     rank on both sides, which is empty where nothing moves
 */
@SuppressWarnings("ArrayRecordComponent") // The counts are never written, and calls are never compared.
public record Collective(Kind kind, Form form, DType type, ReduceOp op, int root, long[] outCounts, long[] inCounts) {
    public enum Kind {
        BROADCAST("broadcast"),
        ALL_REDUCE("allReduce"),
        REDUCE("reduce"),
        ALL_GATHER("allGather"),
        REDUCE_SCATTER("reduceScatter"),
        GATHER("gather"),
        SCATTER("scatter"),
        ALL_TO_ALL("allToAll"),
        BARRIER("barrier");

        private final String method;

        Kind(String method) {
            this.method = method;
        }

        /** The name of the public method. */
        public String method() {
            return method;
        }

        public boolean hasRoot() {
            return this == BROADCAST || this == REDUCE || this == GATHER || this == SCATTER;
        }

        public boolean reduces() {
            return this == ALL_REDUCE || this == REDUCE || this == REDUCE_SCATTER;
        }
    }

    /** How the program has given the parts. Other libraries make different calls for these. */
    public enum Form {
        /** As one tensor, in equal parts. */
        TENSOR,
        /** As one tensor, with the size of each part. */
        SPLITS,
        /** As tensors of one shape. */
        LIST,
        UNEVEN_LIST
    }

    /** The host's arithmetic for a reduction. */
    public static Reducer reducer(DType type, ReduceOp op) {
        return Reducers.of(type, op);
    }

    /** The type of the parts of a complex number, and any other type itself. */
    public static DType realPart(DType type) {
        return type == DType.COMPLEX64 ? DType.FLOAT32 : type == DType.COMPLEX128 ? DType.FLOAT64 : type;
    }

    public static boolean isEven(long[] counts) {
        return Arrays.stream(counts).allMatch(count -> count == counts[0]);
    }
}
