package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.BOOL;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.DType.INT8;
import static io.ccl4j.DType.UINT8;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.Reduction;
import io.ccl4j.conformance.reference.TensorData;
import java.util.List;

/** The rules of reductions, mostly on values that can be checked by eye. */
final class ReductionCases {
    private static final String TOPIC = "reduction";

    private ReductionCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(3, TOPIC, "on bools SUM and MAX are or, PRODUCT and MIN are and", ReductionCases::bools),
                Case.on(3, TOPIC, "integers wrap", ReductionCases::wrapping),
                Case.on(3, TOPIC, "MIN and MAX know unsigned from signed", ReductionCases::unsigned),
                Case.on(3, TOPIC, "AVG of integers truncates a wide sum toward zero", ReductionCases::average),
                Case.on(3, TOPIC, "infinities behave as in IEEE 754", ReductionCases::infinities),
                Case.on(1, TOPIC, "premulSum(2) of 1.5 on one rank is 3", ReductionCases::alone),
                Case.onAll(1, TOPIC, "premulSum takes fractions and negative factors", ReductionCases::factors),
                Case.onAll(1, TOPIC, "NaN from any rank propagates", ReductionCases::nans),
                Case.onAll(1, TOPIC, "the default is SUM", ReductionCases::byDefault));
    }

    /** Rank r gives row r, and the last row is the expected result. */
    private static void expect(RankContext rank, ReduceOp op, DType type, double[]... rows) {
        rank.step(op + " of " + type, () -> {
            TensorData own = TensorData.of(type, rows[rank.id()]);
            rank.group().allReduce(rank.inPlace(own, TensorData.of(type, rows[rank.size()]), PLAIN), op);
        });
    }

    private static double[] row(double... values) {
        return values;
    }

    private static void bools(RankContext rank) {
        double[] a = row(1, 1, 0, 0);
        double[] b = row(1, 0, 1, 0);
        double[] c = row(1, 0, 0, 0);
        refused(() -> rank.group().allReduce(rank.input(TensorData.of(BOOL, a), PLAIN), ReduceOp.AVG), "AVG", "BOOL");
        for (ReduceOp or : List.of(ReduceOp.SUM, ReduceOp.MAX, ReduceOp.BOR)) {
            expect(rank, or, BOOL, a, b, c, row(1, 1, 1, 0));
        }
        for (ReduceOp and : List.of(ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.BAND)) {
            expect(rank, and, BOOL, a, b, c, row(1, 0, 0, 0));
        }
        expect(rank, ReduceOp.BXOR, BOOL, a, b, row(1, 1, 0, 0), row(1, 0, 1, 0));
    }

    private static void wrapping(RankContext rank) {
        expect(rank, ReduceOp.SUM, INT8, row(100, -100), row(100, -100), row(1, -1), row(-55, 55));
        expect(rank, ReduceOp.SUM, UINT8, row(200), row(100), row(1), row(45));
        expect(rank, ReduceOp.SUM, INT32, row(Integer.MAX_VALUE), row(1), row(0), row(Integer.MIN_VALUE));
        expect(rank, ReduceOp.PRODUCT, INT8, row(16, -7), row(16, 7), row(3, 7), row(0, -87));
    }

    private static void unsigned(RankContext rank) {
        for (DType type : Fixtures.TYPES) {
            if (!type.isInteger()) continue;
            // As an unsigned value, -1 is the greatest.
            boolean unsigned = type.name().startsWith("U");
            expect(rank, ReduceOp.MIN, type, row(1), row(-1), row(5), row(unsigned ? 1 : -1));
            expect(rank, ReduceOp.MAX, type, row(1), row(-1), row(5), row(unsigned ? -1 : 5));
        }
    }

    private static void average(RankContext rank) {
        expect(rank, ReduceOp.AVG, INT8, row(127, -7, 7), row(127, 0, 0), row(125, -1, 1), row(126, -2, 2));
        expect(rank, ReduceOp.AVG, UINT8, row(255), row(255), row(254), row(254));
        expect(rank, ReduceOp.AVG, INT32, row(2e9, -2e9), row(2e9, -2e9), row(2, -2), row(1333333334, -1333333334));
    }

    private static void infinities(RankContext rank) {
        double inf = Double.POSITIVE_INFINITY;
        for (DType type : List.of(DType.FLOAT16, DType.BFLOAT16, FLOAT32, DType.FLOAT64, DType.FLOAT8_E5M2)) {
            expect(rank, ReduceOp.SUM, type, row(inf, 1), row(1, -inf), row(inf, 2), row(inf, -inf));
            expect(rank, ReduceOp.MAX, type, row(-inf, 1), row(-inf, inf), row(-inf, 2), row(-inf, inf));
            expect(rank, ReduceOp.MIN, type, row(inf, 1), row(inf, -inf), row(inf, 2), row(inf, -inf));
        }
    }

    private static void alone(RankContext rank) {
        expect(rank, ReduceOp.premulSum(2), FLOAT32, row(1.5), row(3));
    }

    private static void factors(RankContext rank) {
        for (DType type : Fixtures.TYPES) {
            ReduceOp op = ReduceOp.premulSum(type.isInteger() ? -3 : -0.3);
            if (type != BOOL) generated(rank, op, type, 67, false);
        }
    }

    private static void nans(RankContext rank) {
        for (DType type : Fixtures.TYPES) {
            if (type == BOOL || type.isInteger()) continue;
            for (ReduceOp op : Reduction.OPS) {
                if (Reduction.isDefined(op, type)) generated(rank, op, type, 131, true);
            }
        }
    }

    private static void generated(RankContext rank, ReduceOp op, DType type, int count, boolean nans) {
        rank.step(op + " of " + type, () -> {
            var reduction = new Reduction(rank.seed(0), op, type, rank.size(), count, nans);
            TensorData own = reduction.input(rank.id(), 0, count);
            rank.group().allReduce(rank.inPlace(own, rank.shared(reduction.answer(0, count)), PLAIN), op);
        });
    }

    private static void byDefault(RankContext rank) {
        ProcessGroup group = rank.group();
        int size = rank.size();
        var sum = new Reduction(rank.seed(0), ReduceOp.SUM, INT32, size, size, false);
        TensorData own = sum.input(rank.id(), 0, size);
        TensorData all = sum.result(0, size);
        TensorData atRoot = rank.id() == 0 ? all : own;
        TensorData piece = sum.result(rank.id(), 1);
        Tensor whole = rank.input(own, PLAIN);
        List<Tensor> pieces = Fixtures.rows(whole);
        group.allReduce(rank.inPlace(own, all, PLAIN));
        group.allReduce(List.of(rank.inPlace(own, all, PLAIN)));
        group.reduce(rank.inPlace(own, atRoot, PLAIN), 0);
        group.reduceScatter(rank.output(piece, PLAIN), whole);
        group.reduceScatter(rank.output(piece, PLAIN), pieces);
        group.async().allReduce(rank.inPlace(own, all, PLAIN)).await();
        group.async().allReduce(List.of(rank.inPlace(own, all, PLAIN))).await();
        group.async().reduce(rank.inPlace(own, atRoot, PLAIN), 0).await();
        group.async().reduceScatter(rank.output(piece, PLAIN), whole).await();
        group.async().reduceScatter(rank.output(piece, PLAIN), pieces).await();
    }
}
