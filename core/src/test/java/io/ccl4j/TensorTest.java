package io.ccl4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.format.Format;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class TensorTest {
    private final Device cpu = Device.cpu();

    private Tensor counting(long... shape) {
        int count = (int) Arrays.stream(shape).reduce(1, (a, b) -> a * b);
        return cpu.tensor(IntStream.range(0, count).toArray(), shape);
    }

    @ParameterizedTest
    @EnumSource(names = {"ND", "FRACTAL_NZ", "NC1HWC0"})
    void viewsShowLogicalElementsWhateverTheFormat(Format format) {
        try (Tensor plain = counting(2, 3);
                Tensor tensor = plain.toFormat(format)) {
            assertThat(tensor.transpose(0, -1).toIntArray()).containsExactly(0, 3, 1, 4, 2, 5);
            assertThat(tensor.transpose(0, 1).strides()).containsExactly(1, 3);
            assertThat(tensor.narrow(1, 1, 2).toIntArray()).containsExactly(1, 2, 4, 5);
            assertThat(tensor.select(0, -1).storageOffset()).isEqualTo(3);
            assertThat(tensor.select(1, 2).toIntArray()).containsExactly(2, 5);
            assertThat(tensor.view(-1, 2).select(0, 1).toIntArray()).containsExactly(2, 3);
            tensor.select(1, 1).fill(9);
            assertThat(tensor.toIntArray()).containsExactly(0, 9, 2, 3, 9, 5);
            assertThat(tensor.format()).isEqualTo(format);
        }
    }

    @Test
    void anInternalFormatIsStoredInBlocksWithZeroPadding() {
        cpu.empty(DType.INT8, 512).fill(-1).close(); // leaves junk in the pool
        try (Tensor plain = cpu.tensor(new byte[] {1, 2, 3, 4}, 2, 2);
                Tensor blocked = plain.toFormat(Format.FRACTAL_NZ);
                Tensor copy = blocked.copy()) {
            byte[] expected = new byte[16 * 32];
            expected[0] = 1;
            expected[1] = 2;
            expected[32] = 3;
            expected[33] = 4;
            assertThat(copy.storageShape()).containsExactly(1, 1, 16, 32);
            assertThat(copy.storageBytes()).isEqualTo(expected);
            assertThat(copy.toRawBytes()).containsExactly(1, 2, 3, 4);
        }
    }

    @Test
    void aCopyBetweenOverlappingViewsReadsTheOldValues() {
        try (Tensor square = counting(2, 2)) {
            assertThat(square.copyFrom(square.transpose(0, 1)).toIntArray()).containsExactly(0, 2, 1, 3);
        }
        int[] array = {0, 1, 2, 3};
        cpu.wrap(array, 2, 2).copyFrom(cpu.wrap(array, 2, 2).transpose(0, 1));
        assertThat(array).containsExactly(0, 2, 1, 3);
    }

    @ParameterizedTest
    @CsvSource({
        "FLOAT16, 2049, 2048", "FLOAT16, 2051, 2052", "FLOAT16, 65520, Infinity", "FLOAT16, 3e-8, 5.9604645e-8",
        "BFLOAT16, 257, 256", "BFLOAT16, -259, -260", "FLOAT8_E4M3FN, 450, 448", "FLOAT8_E4M3FN, 480, NaN",
        "FLOAT8_E4M3FN, 0.002, 0.001953125", "FLOAT8_E5M2, 9, 8", "FLOAT8_E5M2, 1e6, Infinity", "COMPLEX64, 1.5, 1.5"
    })
    void floatingPointTypesRoundToNearestEven(DType type, float given, float stored) {
        try (Tensor tensor = cpu.tensor(type, new float[] {given})) {
            assertThat(tensor.toFloatArray()).containsExactly(stored);
        }
    }

    @Test
    void everyFloat16ReadsAsTheJdkReadsIt() {
        short[] bits = new short[1 << 16];
        float[] expected = new float[bits.length];
        for (int i = 0; i < bits.length; i++) {
            bits[i] = (short) i;
            expected[i] = Float.float16ToFloat(bits[i]);
        }
        try (Tensor tensor = cpu.wrap(MemorySegment.ofArray(bits), DType.FLOAT16);
                Tensor again = cpu.tensor(DType.FLOAT16, expected)) {
            assertThat(Arrays.equals(tensor.toFloatArray(), expected)).isTrue();
            assertThat(Arrays.equals(again.toFloatArray(), expected)).isTrue();
        }
    }

    @Test
    void valuesAreReadExactlyOrNotAtAll() {
        assertThat(cpu.tensor(new float[] {1, -0f}).toLongArray()).containsExactly(1, 0);
        assertThat(cpu.scalar(DType.UINT32, 4_000_000_000L).toLongArray()).containsExactly(4_000_000_000L);
        assertThat(cpu.scalar(DType.UINT64, BigInteger.TWO.pow(63)).toDoubleArray())
                .containsExactly(0x1p63);
        assertThat(cpu.tensor(new int[] {0, 1}).toBooleanArray()).containsExactly(false, true);
        assertThatThrownBy(cpu.tensor(new float[] {1, 1.5f})::toIntArray)
                .isInstanceOf(CclException.class)
                .hasMessageContainingAll("element 1", "1.5", "INT32");
        assertThatThrownBy(cpu.tensor(new long[] {Long.MAX_VALUE})::toDoubleArray)
                .isInstanceOf(CclException.class);
        assertThatThrownBy(cpu.tensor(new double[] {0x1p63})::toLongArray).isInstanceOf(CclException.class);
        assertThatThrownBy(cpu.tensor(new float[] {Float.NaN})::toIntArray).isInstanceOf(CclException.class);
        assertThatThrownBy(cpu.tensor(new int[] {2})::toBooleanArray).isInstanceOf(CclException.class);
        assertThatThrownBy(cpu.scalar(DType.UINT8, 200)::toByteArray).isInstanceOf(CclException.class);
    }

    @Test
    void anIntegerTypeRefusesWhatItCannotHold() {
        for (Number value : new Number[] {256, -1, 0.5, Double.NaN, new BigDecimal("1.00000000000000000001")}) {
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> cpu.scalar(DType.UINT8, value))
                    .withMessage("UINT8 cannot hold " + value);
        }
        assertThatIllegalArgumentException().isThrownBy(() -> cpu.fromRawBytes(DType.BOOL, new byte[] {2}));
    }

    @Test
    void badShapesAreRefusedByName() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> cpu.zeros(DType.INT8, 2, -1))
                .withMessageContaining("negative");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> cpu.zeros(DType.FLOAT64, 1L << 31, 1L << 30))
                .withMessageContaining("overflows");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> cpu.tensor(new int[5], 2, 3))
                .withMessage("INT32[2, 3] has 6 elements, but 5 were given");
        assertThatThrownBy(() -> cpu.empty(DType.INT8, 1L << 60)).isInstanceOf(CclException.class);
        try (Tensor tensor = counting(2, 3)) {
            assertThatIllegalArgumentException().isThrownBy(() -> tensor.narrow(0, 1, Long.MAX_VALUE));
            assertThatIllegalArgumentException().isThrownBy(() -> tensor.select(2, 0));
            assertThatIllegalArgumentException().isThrownBy(() -> tensor.view(4, -1));
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> tensor.transpose(0, 1).view(6));
            assertThatIllegalArgumentException().isThrownBy(() -> tensor.copyFrom(tensor.view(3, 2)));
            assertThatIllegalArgumentException().isThrownBy(() -> tensor.copyTo(MemorySegment.ofArray(new int[5])));
        }
    }

    @Test
    void viewsAreBorrowedFromTheirOwner() {
        Tensor owner = counting(2, 3);
        Tensor row = owner.select(0, 1);
        owner.select(0, 0).close();
        assertThat(row.toIntArray()).containsExactly(3, 4, 5);
        owner.close();
        owner.close();
        assertThatIllegalStateException().isThrownBy(row::toIntArray);
        assertThatIllegalStateException().isThrownBy(owner::copy);
        assertThat(owner.toString()).endsWith("closed");
    }

    @Test
    @Timeout(30)
    void aForgottenTensorIsFreedOnceItsViewsAreUnreachable() throws InterruptedException {
        long large = 48 << 20;
        Tensor[] view = {cpu.zeros(DType.INT8, large).narrow(0, 0, 1)};
        System.gc();
        Thread.sleep(50);
        assertThat(view[0].toByteArray()).containsExactly(0);
        assertThat(cpu.allocatedBytes()).isGreaterThanOrEqualTo(large);
        view[0] = null;
        while (cpu.allocatedBytes() >= large) {
            System.gc();
            Thread.sleep(10);
        }
    }

    @Test
    void wrappedMemoryIsSharedAndStaysItsOwners() {
        Tensor tensor;
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment memory = arena.allocate(ValueLayout.JAVA_INT, 4);
            tensor = cpu.wrap(memory, DType.INT32, 2, 2);
            tensor.select(0, 1).fill(7).segment().setAtIndex(ValueLayout.JAVA_INT, 1, 8);
            assertThat(memory.toArray(ValueLayout.JAVA_INT)).containsExactly(0, 0, 7, 8);
            assertThatIllegalArgumentException()
                    .isThrownBy(() -> cpu.wrap(memory.asReadOnly(), DType.INT32).fill(1));
        }
        assertThatIllegalStateException().isThrownBy(tensor::toIntArray);
    }

    @Test
    void aSegmentThatOutlivesItsTensorThrows() {
        Tensor tensor = counting(4);
        MemorySegment stale = tensor.segment();
        tensor.close();
        assertThatIllegalStateException().isThrownBy(() -> stale.fill((byte) 1));
    }

    @Test
    void printsItsValues() {
        assertThat(counting(2, 2)).hasToString("INT32[2, 2] ND on cpu: [[0, 1], [2, 3]]");
        assertThat(counting(100)).hasToString("INT32[100] ND on cpu: [0, 1, ..., 98, 99]");
        assertThat(cpu.scalar(DType.BOOL, 1)).hasToString("BOOL[] ND on cpu: true");
        assertThat(cpu.zeros(DType.FLOAT16, 3, 0)).hasToString("FLOAT16[3, 0] ND on cpu: []");
    }
}
