package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.BFLOAT16;
import static io.ccl4j.DType.BOOL;
import static io.ccl4j.DType.FLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.DType.INT8;
import static io.ccl4j.DType.UINT8;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.DType;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.Conversion;
import io.ccl4j.conformance.reference.Positions;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import java.util.List;

/** Changing a tensor's element type gives the same values on every device. */
final class ConversionCases {
    private static final String TOPIC = "to(DType)";

    private ConversionCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(
                        1,
                        TOPIC,
                        "ties go to even, floats stop at an integer's limits, and integers wrap",
                        ConversionCases::rules),
                Case.on(1, TOPIC, "every pair of types, at its ties and limits", ConversionCases::pairs),
                Case.on(1, TOPIC, "views and internal formats, whose padding stays zero", ConversionCases::layouts));
    }

    private static void expect(RankContext rank, TensorData given, TensorData expected) {
        rank.step(
                given + " to " + expected,
                () -> expected.check(
                        TensorData.of(rank.own(rank.input(given, PLAIN).to(expected.type())))));
    }

    private static void rules(RankContext rank) {
        double infinity = Double.POSITIVE_INFINITY;
        expect(rank, TensorData.of(FLOAT32, 257, 259, -0.0), TensorData.of(BFLOAT16, 256, 260, -0.0));
        expect(rank, TensorData.of(FLOAT32, 2049, 65519, 65520), TensorData.of(FLOAT16, 2048, 65504, infinity));
        expect(
                rank,
                TensorData.of(FLOAT32, 2.5, 3.5, -2.7, 300, -infinity, Double.NaN),
                TensorData.of(INT8, 2, 4, -3, 127, -128, 0));
        expect(rank, TensorData.of(INT32, 300, -1, 100_000), TensorData.of(UINT8, 44, 255, 160));
        expect(rank, TensorData.of(FLOAT32, -0.0, 0.1, Double.NaN), TensorData.of(BOOL, 0, 1, 1));
        expect(rank, TensorData.of(INT32, 0, 256), TensorData.of(BOOL, 0, 1));
        expect(rank, TensorData.of(FLOAT32), TensorData.of(INT8));
        expect(rank, TensorData.of(BOOL, 1).reshape(), TensorData.of(FLOAT16, 1).reshape());
    }

    private static void pairs(RankContext rank) {
        for (DType from : Fixtures.TYPES) {
            TensorData values = Conversion.hardValues(from);
            Tensor tensor = rank.input(values, PLAIN);
            for (DType to : Fixtures.TYPES) {
                rank.step(
                        from + " to " + to,
                        () -> new Conversion(values, to).check(TensorData.of(rank.own(tensor.to(to)))));
            }
        }
    }

    /** One-byte types have wider tiles, so the two storages then differ in more than their type. */
    private static void layouts(RankContext rank) {
        TensorData values = rank.random(0, FLOAT32, 3, 5, 37);
        Positions all = Positions.all(values.shape());
        for (DType to : List.of(BFLOAT16, INT8)) {
            rank.step("to " + to, () -> {
                Tensor blocked = rank.input(values, NZ);
                new Conversion(values, to).check(NZ.read(rank.own(blocked.to(to))));
                new Conversion(all.narrow(0, 1, 2).read(values), to)
                        .check(NZ.read(rank.own(blocked.narrow(0, 1, 2).to(to))));
                new Conversion(all.narrow(2, 3, 20).read(values), to)
                        .check(NZ.read(rank.own(blocked.narrow(2, 3, 20).to(to))));
                var whole = new Conversion(values, to);
                for (TensorLayout view : TensorLayout.VIEWS)
                    whole.check(PLAIN.read(rank.own(rank.input(values, view).to(to))));
            });
        }
    }
}
