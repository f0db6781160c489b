package io.ccl4j.mesh.ops;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.Tensor;
import io.ccl4j.mesh.Global;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

class ReferenceEngineTest {
    private static final Device CPU = Device.cpu();
    private static final Engine ENGINE = Engine.host();

    @Test
    void computesInEveryRealType() {
        DType[] supported =
                Arrays.stream(DType.values()).filter(ENGINE::supports).toArray(DType[]::new);
        assertThat(supported).hasSize(14).allSatisfy(type -> {
            try (Tensor a = Global.arange(2, 2).on(CPU, type);
                    Tensor out = CPU.empty(type, 2, 2)) {
                ENGINE.matmul(out, a.transpose(0, 1), a);
                assertThat(out.toIntArray()).containsExactly(4, 6, 6, 10);
                ENGINE.add(out, a, a.select(1, 1));
                assertThat(out.toIntArray()).containsExactly(1, 4, 3, 6);
                ENGINE.sum(out.narrow(0, 0, 1), a);
                assertThat(out.toIntArray()).startsWith(2, 4);
            }
        });
    }

    @Test
    void integersAreExactAndWrapAtTheirWidth() {
        try (Tensor longs = CPU.tensor(new long[] {Long.MAX_VALUE, (1L << 60) + 1, -3});
                Tensor bytes = CPU.tensor(new byte[] {-128, 100, -1}, 1, 3);
                Tensor twice = CPU.empty(DType.INT64, 3);
                Tensor square = CPU.empty(DType.INT8, 1, 1)) {
            ENGINE.add(twice, longs, longs);
            assertThat(twice.toLongArray()).containsExactly(-2, (1L << 61) + 2, -6);
            ENGINE.matmul(square, bytes, bytes.transpose(0, 1));
            assertThat(square.toByteArray()).containsExactly((byte) (128 * 128 + 100 * 100 + 1));
        }
    }

    @Test
    void floatsAreSummedInFloat64() {
        try (Tensor in = CPU.tensor(new float[] {1e8f, 1, -1e8f});
                Tensor out = CPU.empty(DType.FLOAT32, 1)) {
            ENGINE.sum(out, in);
            assertThat(out.toFloatArray()).containsExactly(1);
        }
    }
}
