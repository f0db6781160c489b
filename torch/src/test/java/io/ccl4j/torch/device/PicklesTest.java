package io.ccl4j.torch.device;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import org.junit.jupiter.api.Test;

class PicklesTest {
    private static final String NAME = "ncclUniqueId";

    /** The id itself holds what looks like the start of another bytes object, in both spellings. */
    private static final String ID = "C\200B\200\0\0\0" + "x".repeat(121);

    /** What protocol 4 makes of a ctypes structure in the module {@code m}. */
    private static final byte[] PICKLE =
            bytes("\200\4\225\271\0\0\0\0\0\0\0\214\7_ctypes\224\214\11_unpickle\224\223\224" + "\214\1m\224\214\14"
                    + NAME + "\224\223\224}\224C\200" + ID + "\224\206\224\206\224R\224.");

    private static byte[] bytes(String text) {
        return text.getBytes(ISO_8859_1);
    }

    @Test
    void theIdIsTheFirstBytesObjectAfterItsClass() {
        assertThat(Pickles.bytesOfStructure(PICKLE, NAME, 128)).isEqualTo(bytes(ID));
        assertThat(Pickles.bytesOfStructure(Pickles.ofStructure("m", NAME, bytes(ID)), NAME, 128))
                .isEqualTo(bytes(ID));
    }

    @Test
    void aPickleOfAnotherClassOrLengthHasNoId() {
        assertThat(Pickles.bytesOfStructure(PICKLE, "hcclUniqueId", 128)).isEmpty();
        assertThat(Pickles.bytesOfStructure(PICKLE, NAME, 4108)).isEmpty();
        assertThat(Pickles.bytesOfStructure(Arrays.copyOf(PICKLE, 2000), NAME, 128))
                .isEmpty();
    }

    @Test
    void aPickleThatEndsBeforeItsIdHasNone() {
        int end = new String(PICKLE, ISO_8859_1).indexOf(ID) + ID.length();
        for (int length = 0; length <= end; length++) {
            assertThat(Pickles.bytesOfStructure(Arrays.copyOf(PICKLE, length), NAME, 128))
                    .isEmpty();
        }
    }
}
