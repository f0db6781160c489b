package io.ccl4j.torch.gloo;

import static io.ccl4j.internal.protocol.HostGroup.ANY;
import static io.ccl4j.torch.gloo.ScriptedSocket.header;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.CclException;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.spi.Task;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Whatever a peer sends or the store holds, the rank ends with a result or a clear exception, inside its buffers. */
class DecoderFuzzTest {
    private static final long[] EDGES = {
        0, 1, 2, 3, 4, -1, 47, 48, 136, 255, 256, 1L << 31, 1L << 48, 9L << 56, Long.MAX_VALUE, Long.MIN_VALUE
    };
    private static final int LENGTH = 24;
    private static final int GUARD = 8;

    @Test
    void damagedFramesEndInAnException() {
        fuzzFrames(400);
    }

    @Test
    @Tag("exhaustive")
    void manyDamagedFramesEndInAnException() {
        fuzzFrames(50_000);
    }

    private static void fuzzFrames(int rounds) {
        Set<String> outcomes = new TreeSet<>();
        MemorySegment nativeMemory = Arena.ofAuto().allocate(3 * (LENGTH + GUARD));
        for (int seed = 0; seed < rounds; seed++) {
            MemorySegment memory = seed % 2 == 0 ? nativeMemory : MemorySegment.ofArray(new byte[3 * (LENGTH + GUARD)]);
            outcomes.add(outcome(new Random(31L * seed), memory.fill((byte) 0)));
            for (int i = 0; i < 3; i++) {
                MemorySegment guard = memory.asSlice(i * (LENGTH + GUARD) + LENGTH, GUARD);
                assertThat(guard.mismatch(MemorySegment.ofArray(new byte[GUARD])))
                        .as("seed %d", seed)
                        .isEqualTo(-1);
            }
        }
        assertThat(outcomes).containsExactly("closed", "done", "garbled", "mismatch");
    }

    private static String outcome(Random random, MemorySegment memory) {
        var mesh = new Mesh(0, 2);
        var socket = new ScriptedSocket(() -> 1 + random.nextInt(200));
        mesh.attach(1, socket);
        long collective = Slots.of(Slots.Kind.ALL_REDUCE, 9);
        List<Task> tasks = new ArrayList<>(List.of(mesh.send(memory.asSlice(0, LENGTH), 1, 4)));
        tasks.add(mesh.recv(memory.asSlice(LENGTH + GUARD, LENGTH), 1, collective));
        tasks.add(mesh.recv(memory.asSlice(2 * (LENGTH + GUARD), LENGTH), ANY, ANY));
        byte[] payload = new byte[LENGTH];
        Arrays.fill(payload, (byte) 0x55);
        socket.deliver(damage(
                random,
                ScriptedSocket.join(
                        header(ScriptedSocket.SEND_READY, collective, LENGTH),
                        header(ScriptedSocket.RECV_READY, 4, LENGTH),
                        header(ScriptedSocket.SEND_READY, 2, LENGTH),
                        header(ScriptedSocket.PAYLOAD, collective, LENGTH),
                        payload,
                        header(ScriptedSocket.PAYLOAD, 2, LENGTH),
                        payload,
                        header(ScriptedSocket.SEND_READY, 3, 1))));
        socket.hangUp();
        try {
            Task all = Task.all(tasks);
            for (int polls = 0; polls < 10_000; polls++) {
                if (all.advance() == Task.Progress.DONE) return "done";
            }
            return "waits for ever";
        } catch (MismatchException e) {
            return "mismatch";
        } catch (PeerLostException e) {
            return String.valueOf(e.getMessage()).contains("does not speak") ? "garbled" : "closed";
        }
    }

    @Test
    void aDamagedAddressIsReadOrRefused() {
        int refused = 0;
        for (int seed = 0; seed < 2000; seed++) {
            var own = new InetSocketAddress(InetAddress.ofLiteral(seed % 2 == 0 ? "127.0.0.1" : "::1"), 4000);
            try {
                Address.decode(damage(new Random(31L * seed), Address.encode(own, 3)), 1, 2, 3);
            } catch (CclException e) {
                assertThat(e.ranks()).contains(1);
                refused++;
            }
        }
        assertThat(refused).isBetween(100, 1900);
    }

    private static byte[] damage(Random random, byte[] valid) {
        var bytes = ByteBuffer.wrap(valid).order(ByteOrder.LITTLE_ENDIAN);
        int length = valid.length;
        for (int changes = 1 + random.nextInt(3); changes > 0; changes--) {
            int field = random.nextInt(valid.length / Long.BYTES) * Long.BYTES;
            switch (random.nextInt(5)) {
                case 0 -> valid[random.nextInt(valid.length)] ^= (byte) (1 << random.nextInt(Byte.SIZE));
                case 1 -> bytes.putLong(field, EDGES[random.nextInt(EDGES.length)]);
                case 2 -> bytes.putLong(field, random.nextLong());
                case 3 -> length = random.nextInt(valid.length);
                default -> System.arraycopy(valid, field, valid, 0, valid.length - field);
            }
        }
        return Arrays.copyOf(valid, length);
    }
}
