package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.Reduction;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * An input may overlap an output. In each case one argument is a matrix with a row for each rank, and the other
 * argument is one of those rows.
 */
final class OverlapCases {
    private static final String TOPIC = "in place";

    /**
     * The shared row is either the rank's own, which a backend may not need to copy, or the next rank's, which a
     * backend must not overwrite too early.
     */
    private record Overlap(RankContext rank, int columns, int row, TensorLayout layout) {
        TensorData piece(int key) {
            return rank.random(key, INT32, 1, columns);
        }

        List<TensorData> pieces(IntFunction<TensorData> ofRank) {
            return IntStream.range(0, rank.size()).mapToObj(ofRank).toList();
        }

        TensorData withRow(List<TensorData> rows, TensorData replacement) {
            List<TensorData> changed = new ArrayList<>(rows);
            changed.set(row, replacement);
            return TensorData.concat(changed);
        }

        Tensor rowOf(Tensor matrix) {
            return matrix.narrow(0, row, 1);
        }
    }

    private interface Check {
        void run(RankContext rank, Overlap overlap);
    }

    private OverlapCases() {}

    static List<Case> all() {
        return List.of(
                overlapping("allGather from a row of its output", (rank, at) -> gathering(rank, at, true)),
                overlapping("gather from a row of its output", (rank, at) -> gathering(rank, at, false)),
                overlapping("scatter into a row of its input", OverlapCases::scatter),
                overlapping("reduceScatter into a row of its input", OverlapCases::reduceScatter),
                overlapping("allToAll of one tensor, or of its rows", OverlapCases::allToAll));
    }

    private static Case overlapping(String description, Check check) {
        return Case.onAll(1, TOPIC, description, rank -> {
            for (int columns : List.of(7, (700_000 / rank.size()) | 1)) {
                for (int shift = 0; shift < 2; shift++) {
                    for (TensorLayout layout :
                            columns < 100 ? List.of(PLAIN, TensorLayout.TRANSPOSED) : List.of(PLAIN)) {
                        var overlap = new Overlap(rank, columns, (rank.id() + shift) % rank.size(), layout);
                        rank.step(columns + " columns, " + layout + ", shift " + shift, () -> check.run(rank, overlap));
                    }
                }
            }
        });
    }

    private static void gathering(RankContext rank, Overlap at, boolean toAll) {
        int root = rank.size() - 1;
        List<TensorData> pieces = at.pieces(at::piece);
        TensorData before = at.withRow(at.pieces(from -> pieces.get(from).poison()), pieces.get(rank.id()));
        Tensor matrix =
                rank.inPlace(before, toAll || rank.id() == root ? TensorData.concat(pieces) : before, at.layout);
        if (toAll) rank.group().allGather(matrix, at.rowOf(matrix));
        else rank.group().gather(matrix, at.rowOf(matrix), root);
    }

    private static void scatter(RankContext rank, Overlap at) {
        int root = rank.size() - 1;
        List<TensorData> before =
                at.pieces(to -> rank.id() == root ? at.piece(to) : at.piece(to).poison());
        Tensor matrix = rank.inPlace(TensorData.concat(before), at.withRow(before, at.piece(rank.id())), at.layout);
        rank.group().scatter(at.rowOf(matrix), matrix, root);
    }

    private static void reduceScatter(RankContext rank, Overlap at) {
        long columns = at.columns;
        var sum = new Reduction(rank.seed(0), ReduceOp.SUM, INT32, rank.size(), columns * rank.size(), false);
        List<TensorData> before = at.pieces(to -> sum.input(rank.id(), to * columns, 1, columns));
        TensorData after = at.withRow(before, sum.result(rank.id() * columns, 1, columns));
        Tensor matrix = rank.inPlace(TensorData.concat(before), after, at.layout);
        rank.group().reduceScatter(at.rowOf(matrix), matrix);
    }

    private static void allToAll(RankContext rank, Overlap at) {
        TensorData before = TensorData.concat(at.pieces(to -> at.piece(rank.id() * rank.size() + to)));
        List<TensorData> after = at.pieces(from -> at.piece(from * rank.size() + rank.id()));
        if (at.row == rank.id()) {
            Tensor matrix = rank.inPlace(before, TensorData.concat(after), at.layout);
            rank.group().allToAll(matrix, matrix);
        } else {
            List<Tensor> rows = Fixtures.rows(rank.inPlace(before, TensorData.concat(after.reversed()), at.layout));
            rank.group().allToAll(rows.reversed(), rows);
        }
    }
}
