package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.BFLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.FLOAT64;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.DType.INT8;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;
import static io.ccl4j.conformance.reference.TensorLayout.TRANSPOSED;

import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.Reduction;
import io.ccl4j.conformance.reference.TensorLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** One all-reduce of a list whose tensors differ in type. */
final class MixedTypeCases {
    private static final String TOPIC = "allReduce of mixed types";

    private MixedTypeCases() {}

    static List<Case> all() {
        return List.of(
                Case.onAll(1, TOPIC, "each tensor is reduced as its own type", MixedTypeCases::everyType),
                Case.onAll(1, TOPIC, "large, small and empty tensors in any layout", MixedTypeCases::sizes),
                Case.on(2, TOPIC, "the same types in another order are a mismatch", MixedTypeCases::order));
    }

    private static Tensor term(RankContext rank, int key, ReduceOp op, DType type, TensorLayout layout, long rows) {
        var reduction = new Reduction(rank.seed(key), op, type, rank.size(), rows * 3, false);
        return rank.inPlace(reduction.input(rank.id(), 0, rows, 3), rank.shared(reduction.answer(0, rows, 3)), layout);
    }

    private static void everyType(RankContext rank) {
        for (ReduceOp op : rank.full() ? Reduction.OPS : List.of(ReduceOp.SUM, ReduceOp.AVG)) {
            rank.step(op, () -> {
                List<Tensor> tensors = new ArrayList<>();
                for (DType type : Fixtures.TYPES) {
                    if (Reduction.isDefined(op, type))
                        tensors.add(term(rank, tensors.size(), op, type, PLAIN, 1 + tensors.size() % 3));
                }
                rank.group().allReduce(tensors, op);
            });
        }
    }

    private static void sizes(RankContext rank) {
        ReduceOp op = ReduceOp.SUM;
        List<Tensor> tensors = List.of(
                term(rank, 0, op, INT8, PLAIN, 1),
                term(rank, 1, op, FLOAT32, PLAIN, 6000),
                term(rank, 2, op, FLOAT64, PLAIN, 0),
                term(rank, 3, op, BFLOAT16, NZ, 17),
                term(rank, 4, op, INT32, PLAIN, 6001),
                term(rank, 5, op, FLOAT32, TRANSPOSED, 5));
        rank.group().async().allReduce(tensors, op).await();
    }

    private static void order(RankContext rank) {
        List<Tensor> tensors = Stream.of(INT32, FLOAT32)
                .map(type -> rank.own(rank.device().zeros(type, 4)))
                .toList();
        try (ProcessGroup doomed = rank.group().newGroup()) {
            Checks.fails(
                    MismatchException.class,
                    () -> doomed.allReduce(rank.id() == 0 ? tensors : tensors.reversed()),
                    "INT32, FLOAT32",
                    "FLOAT32, INT32");
        }
    }
}
