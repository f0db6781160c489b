package io.ccl4j.format.cast;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import io.ccl4j.format.Format;
import java.io.IOException;
import java.io.InputStreamReader;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Casts whose results were worked out apart from this code, and compared with the vendor's reference functions. */
class RecordedVectorsTest {
    /** The digest covers the whole storage. The index, if given, has each slot's logical element, or -1 for padding. */
    record Vector(
            int format,
            int resultFormat,
            String dtype,
            List<Long> shape,
            List<Long> storageShape,
            int c0,
            String sha256,
            List<Integer> storageIndex) {
        int elementSize() {
            return Integer.parseInt(dtype.replaceAll("\\D", "")) / Byte.SIZE;
        }

        @Override
        public String toString() {
            return dtype + " " + shape + " to " + format;
        }
    }

    static Vector[] vectors() throws IOException {
        try (var json =
                new InputStreamReader(RecordedVectorsTest.class.getResourceAsStream("/format-vectors.json"), UTF_8)) {
            return new Gson().fromJson(json, Vector[].class);
        }
    }

    @ParameterizedTest
    @MethodSource("vectors")
    void castsMatchBothWays(Vector vector) throws NoSuchAlgorithmException {
        int size = vector.elementSize();
        long[] shape = vector.shape.stream().mapToLong(Long::longValue).toArray();
        StorageLayout layout = StorageLayout.of(Format.of(vector.format), shape, size);
        assertThat(layout.format().id()).isEqualTo(vector.resultFormat);
        assertThat(layout.storageShape()).containsExactly(vector.storageShape.toArray(Long[]::new));
        assertThat(layout.c0()).isEqualTo(vector.c0);

        byte[] logical = Casts.input(shape, size);
        byte[] storage = Casts.toStorage(layout, size, logical, (byte) 0);
        if (vector.storageIndex != null) {
            byte[] expected = new byte[vector.storageIndex.size() * size];
            for (int slot = 0; slot < vector.storageIndex.size(); slot++) {
                int element = vector.storageIndex.get(slot);
                if (element >= 0) System.arraycopy(logical, element * size, expected, slot * size, size);
            }
            assertThat(storage).isEqualTo(expected);
        }
        assertThat(HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(storage)))
                .isEqualTo(vector.sha256);
        assertThat(Casts.toLogical(layout, size, storage, logical.length)).isEqualTo(logical);
    }
}
