package io.ccl4j.conformance.reference;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The reference is right, and is neither stricter nor laxer than promised. */
class ReferenceTest {
    private static final int RANKS = 8;
    private static final int COUNT = 4099;

    @Test
    void floatsAgreeWithTheJdk() {
        FloatEncoding half = FloatEncoding.of(DType.FLOAT16);
        for (int bits = 0; bits < 1 << 16; bits++) {
            assertThat((Object) half.decode(bits)).isEqualTo((double) Float.float16ToFloat((short) bits));
        }
        var random = new SplittableRandom(1);
        for (int i = 0; i < 20_000; i++) {
            double value = Math.scalb(random.nextDouble(-1, 1), random.nextInt(-30, 15));
            assertThat((short) half.encode((float) value)).isEqualTo(Float.floatToFloat16((float) value));
            assertThat((int) FloatEncoding.of(DType.FLOAT32).encode(value))
                    .isEqualTo(Float.floatToIntBits((float) value));
            assertThat(FloatEncoding.of(DType.FLOAT64).encode(value)).isEqualTo(Double.doubleToLongBits(value));
        }
        assertThat(FloatEncoding.of(DType.FLOAT8_E4M3FN).decode(0x7E)).isEqualTo(448);
        assertThat(FloatEncoding.of(DType.FLOAT8_E4M3FN).decode(0x7F)).isNaN();
        assertThat(FloatEncoding.of(DType.FLOAT8_E5M2).decode(0x7B)).isEqualTo(57344);
    }

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.MATCH_ANY, names = "B?FLOAT.*")
    void theToleranceAllowsRoundingAtEveryStepButNotAMissingRank(DType type) {
        List<Integer> all = IntStream.range(0, RANKS).boxed().toList();
        for (ReduceOp op : List.of(
                ReduceOp.SUM, ReduceOp.PRODUCT, ReduceOp.AVG, ReduceOp.premulSum(2), ReduceOp.premulSum(-0.3))) {
            var reduction = new Reduction(1, op, type, RANKS, COUNT, false);
            Expected answer = reduction.answer(0, COUNT);
            for (List<Integer> order : List.of(all, all.reversed())) {
                assertThatCode(() -> answer.check(stepwise(reduction, op, type, order)))
                        .doesNotThrowAnyException();
            }
            TensorData incomplete = stepwise(reduction, op, type, all.subList(1, RANKS));
            assertThatThrownBy(() -> answer.check(incomplete)).as("%s", op).isInstanceOf(AssertionError.class);
        }
    }

    @Test
    void aWrongElementIsFoundInAnyPeriod() {
        var reduction = new Reduction(1, ReduceOp.SUM, DType.FLOAT32, 3, 3 * COUNT, false);
        TensorData result = reduction.result(5, 2 * COUNT);
        reduction.answer(5, 2 * COUNT).check(result);
        result.setPart(2 * COUNT - 1, Float.floatToIntBits(100));
        assertThatThrownBy(() -> reduction.answer(5, 2 * COUNT).check(result))
                .hasMessageStartingWith("element 8197 of 8198 is 100.0");
    }

    @Test
    void aWriteToPaddingOrToANeighbourIsFound() {
        TensorData data = TensorData.random(1, DType.INT8, 2, 2);
        List<Tensor> owners = new ArrayList<>();
        Tensor view = TensorLayout.OFFSET.create(Device.cpu(), data, owners::add);
        Tensor blocked = TensorLayout.NZ.create(Device.cpu(), data, owners::add);
        data.check(TensorLayout.OFFSET.read(view));
        data.check(TensorLayout.NZ.read(blocked));

        owners.getFirst().segment().set(JAVA_BYTE, 7, (byte) 0);
        blocked.segment().set(JAVA_BYTE, 2, (byte) 1);
        assertThatThrownBy(() -> TensorLayout.OFFSET.read(view)).hasMessageContainingAll("slot 7", "outside the view");
        assertThatThrownBy(() -> TensorLayout.NZ.read(blocked)).hasMessageContainingAll("slot 2", "padding");
        owners.forEach(Tensor::close);
    }

    /** As the least careful vendor would: the factor, each scaled input and each partial result are rounded. */
    private static TensorData stepwise(Reduction reduction, ReduceOp op, DType type, List<Integer> order) {
        FloatEncoding floats = FloatEncoding.of(type);
        boolean product = op.equals(ReduceOp.PRODUCT);
        double factor = floats.decode(floats.encode(op.equals(ReduceOp.AVG) ? 1.0 / RANKS : op.factor()));
        TensorData result = TensorData.zeros(type, COUNT);
        for (int n = 0; n < COUNT; n++) result.setPart(n, floats.encode(product ? 1 : 0));
        for (int rank : order) {
            TensorData input = reduction.input(rank, 0, COUNT);
            for (int n = 0; n < COUNT; n++) {
                double term = floats.decode(floats.encode(floats.decode(input.part(n)) * factor));
                double sofar = floats.decode(result.part(n));
                result.setPart(n, floats.encode(product ? sofar * term : sofar + term));
            }
        }
        return result;
    }
}
