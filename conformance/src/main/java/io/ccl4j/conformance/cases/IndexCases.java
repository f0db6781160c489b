package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.BFLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.Positions;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import io.ccl4j.format.Format;
import java.util.Arrays;
import java.util.List;

/** Reading and writing chosen indices of one dimension. */
final class IndexCases {
    private static final String TOPIC = "indexSelect and indexCopy";

    private IndexCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(1, TOPIC, "every dimension of a view, and every element size", IndexCases::views),
                Case.on(1, TOPIC, "every internal format, which the result keeps", IndexCases::formats),
                Case.on(1, TOPIC, "the source may be on the host, or in the tensor itself", IndexCases::sources),
                Case.on(1, TOPIC, "no ids select and change nothing", IndexCases::noIds),
                Case.on(1, TOPIC, "a bad id, dimension, type or shape is refused", IndexCases::refusals));
    }

    private static void views(RankContext rank) {
        for (TensorLayout layout : TensorLayout.VIEWS) {
            for (int dim = 0; dim < 3; dim++) selectAndCopy(rank, FLOAT32, layout, dim, 4, 3, 17);
        }
        for (DType type : Fixtures.WIDTHS) selectAndCopy(rank, type, TensorLayout.OFFSET, 0, 5, 3);
        selectAndCopy(rank, INT32, PLAIN, 0, 9);
    }

    private static void formats(RankContext rank) {
        for (Format format : Format.values()) {
            for (int dim = 0; format.isInternal() && dim < 2; dim++)
                selectAndCopy(rank, BFLOAT16, TensorLayout.of(format), dim, TensorLayout.shapeFor(format));
        }
        for (int dim = 0; dim < 4; dim++) selectAndCopy(rank, BFLOAT16, NZ, dim, 3, 4, 3, 19);
    }

    private static void selectAndCopy(RankContext rank, DType type, TensorLayout layout, int dim, long... shape) {
        rank.step(type + " " + layout + " " + Arrays.toString(shape) + " along " + dim, () -> {
            TensorData before = rank.random(0, type, shape);
            long last = shape[dim] - 1;
            long[] distinct = {last, 0, 1};
            Positions written = Positions.all(shape).indexed(dim, distinct);
            TensorData values = rank.random(1, type, written.shape());
            Tensor tensor = rank.inPlace(before, written.write(before, values), layout);

            long[] repeated = {1, last, 0, 1, 2};
            Tensor selected = rank.own(tensor.indexSelect(dim - shape.length, repeated));
            Positions.all(shape)
                    .indexed(dim, repeated)
                    .read(before)
                    .check(TensorLayout.of(tensor.format()).read(selected));
            tensor.indexCopy(dim, distinct, rank.input(values, dim == 0 ? PLAIN : layout));
        });
    }

    private static void sources(RankContext rank) {
        TensorData before = rank.random(0, BFLOAT16, 4, 3, 19);
        Positions all = Positions.all(before.shape());
        TensorData values = rank.random(1, BFLOAT16, 2, 3, 19);
        TensorData between = all.indexed(0, 3, 1).write(before, values);
        TensorData after =
                all.indexed(0, 2, 0, 1).write(between, all.narrow(0, 0, 3).read(between));
        for (TensorLayout layout : List.of(PLAIN, NZ)) {
            Tensor tensor = rank.inPlace(before, after, layout);
            tensor.indexCopy(
                    0,
                    new long[] {3, 1},
                    rank.own(Device.cpu().fromRawBytes(BFLOAT16, values.bytes(), values.shape())));
            tensor.indexCopy(0, new long[] {2, 0, 1}, tensor.narrow(0, 0, 3));
        }
    }

    private static void noIds(RankContext rank) {
        Tensor tensor = rank.input(rank.random(0, INT32, 4, 3, 5), NZ);
        Tensor nothing = rank.own(tensor.indexSelect(1));
        equal("the shape", Arrays.toString(nothing.shape()), "[4, 0, 5]");
        tensor.indexCopy(1, new long[0], nothing);
    }

    private static void refusals(RankContext rank) {
        Tensor tensor = rank.input(rank.random(0, INT32, 4, 3), PLAIN);
        Tensor two = rank.input(rank.random(1, INT32, 2, 3), PLAIN);
        refused(() -> tensor.indexSelect(0, 1, 4), "id 4", "out of range", "[4, 3]");
        refused(() -> tensor.indexSelect(0, -1), "id -1", "out of range");
        refused(() -> tensor.indexSelect(2, 0), "no dimension 2");
        refused(() -> tensor.indexCopy(0, new long[] {0, 4}, two), "id 4", "out of range");
        refused(() -> tensor.indexCopy(0, new long[] {2, 2}, two), "id 2", "repeated");
        refused(() -> tensor.indexCopy(0, new long[] {0, 1, 2}, two), "[2, 3]", "[3, 3]");
        refused(() -> tensor.indexCopy(0, new long[] {0, 1}, rank.own(two.to(FLOAT32))), "FLOAT32", "INT32");
    }
}
