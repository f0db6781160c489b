package io.ccl4j.internal.control;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.PeerLostException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** What a peer says about its failure is read whole or refused, whatever the bytes. */
class FailuresTest {
    private final Random random = new Random(4);

    private byte[] mutate(byte[] valid) {
        byte[] bytes = Arrays.copyOf(valid, random.nextBoolean() ? valid.length : random.nextInt(3 * valid.length));
        for (int i = random.nextInt(4); i > 0 && bytes.length > 0; i--) {
            bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
        }
        return bytes;
    }

    @Test
    void aNoteKeepsItsKindAndAnyBytesNameThePeer() {
        byte[] valid = Failures.note(new CclTimeoutException("rank 2 never arrived", List.of(2)));
        assertThat(Failures.fromNote(ByteBuffer.wrap(valid), 1, 0)).isInstanceOf(CclTimeoutException.class);
        assertThat(Failures.fromNote(ByteBuffer.wrap(valid), 1, 2)).isInstanceOf(PeerLostException.class);
        for (int i = 0; i < 20_000; i++) {
            assertThat(Failures.fromNote(ByteBuffer.wrap(mutate(valid)), 1, 0)).hasMessageStartingWith("rank 1 has");
        }
    }
}
