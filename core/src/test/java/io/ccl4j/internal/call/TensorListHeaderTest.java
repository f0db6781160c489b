package io.ccl4j.internal.call;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Storage;
import io.ccl4j.internal.tensor.View;
import io.ccl4j.internal.util.ElementTypes;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** A header is read whole and within its limits, or refused, whatever its bytes. */
class TensorListHeaderTest {
    private static final long LIMIT = 1 << 20;

    private static byte[] header(DType type, Format format, long[] shape, long[] strides) {
        ByteBuffer bytes = ByteBuffer.allocate(8 + 16 * shape.length).putInt(1);
        bytes.put(ElementTypes.code(type)).put((byte) format.id()).put((byte) shape.length);
        for (int d = 0; d < shape.length; d++) bytes.putLong(shape[d]).putLong(strides[d]);
        return bytes.array();
    }

    private static void assertRefused(byte[] header, String reason) {
        assertThatThrownBy(() -> TensorListHeader.read(ByteBuffer.wrap(header), 3, LIMIT))
                .isInstanceOfSatisfying(
                        CclException.class, e -> assertThat(e.ranks()).containsExactly(3))
                .hasMessageContaining(reason);
    }

    @Test
    void limitsAreNamed() {
        assertRefused(ByteBuffer.allocate(4).putInt(65_537).array(), "the limit is 65536");
        assertRefused(header(DType.INT8, Format.ND, new long[33], new long[33]), "the limit is 32");
        assertRefused(header(DType.INT8, Format.ND, new long[] {LIMIT + 1}, new long[] {1}), "CCL4J_MAX_MESSAGE_MIB");
        assertRefused(header(DType.INT8, Format.ND, new long[] {2}, new long[] {LIMIT}), "CCL4J_MAX_MESSAGE_MIB");
    }

    @Test
    void impossibleTensorsAreRefused() {
        assertRefused(header(DType.INT8, Format.ND, new long[] {3, 3}, new long[] {2, 1}), "cannot have strides");
        assertRefused(header(DType.INT8, Format.ND, new long[] {3}, new long[] {-1}), "cannot have strides");
        assertRefused(header(DType.INT64, Format.ND, new long[] {3}, new long[] {1L << 62}), "cannot have strides");
        assertRefused(header(DType.INT8, Format.ND, new long[] {1L << 40, 1L << 40}, new long[] {1, 1}), "overflows");
        assertRefused(header(DType.INT8, Format.FRACTAL_NZ, new long[] {2, 2}, new long[] {1, 2}), "internal format");
    }

    @Test
    void whateverPassesFitsItsStorage() {
        var random = new Random(5);
        List<byte[]> valid = List.of(
                header(DType.FLOAT32, Format.ND, new long[] {2, 3, 4}, new long[] {1, 50, 5}),
                header(DType.FLOAT16, Format.FRACTAL_NZ, new long[] {17, 33}, new long[] {33, 1}));
        int read = 0;
        for (int i = 0; i < 10_000; i++) {
            byte[] bytes = valid.get(i % 2).clone();
            for (int n = random.nextInt(3); n >= 0; n--)
                bytes[random.nextInt(bytes.length)] = (byte) random.nextInt(-8, 60);
            if (i % 10 == 0) bytes = Arrays.copyOf(bytes, random.nextInt(2 * bytes.length));
            TensorListHeader manifest;
            try {
                manifest = TensorListHeader.read(ByteBuffer.wrap(bytes), 3, LIMIT);
            } catch (CclException refused) {
                assertThat(refused).hasMessageStartingWith("the tensors of rank 3 are refused");
                continue;
            }
            read++;
            View view = manifest.items().getFirst().allocate(HostMemory.INSTANCE);
            try (Storage storage = view.storage()) {
                assertThat(storage.byteSize())
                        .isBetween(view.layout().span() * view.dtype().byteSize(), LIMIT);
                assertThat(view.numel()).isLessThanOrEqualTo(view.layout().span());
            }
        }
        assertThat(read).isBetween(100, 9000);
    }
}
