package io.ccl4j.transport.store;

import static io.ccl4j.transport.store.RawSocket.VALIDATE;
import static io.ccl4j.transport.store.RawSocket.i64;
import static io.ccl4j.transport.store.RawSocket.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.ccl4j.transport.PendingHandshakes;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.CorruptedFrameException;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class StoreLimitsTest {
    private static final String A = text("a");
    private static final byte[] LARGE = new byte[8 << 20];

    private final List<AutoCloseable> opened = new ArrayList<>();
    private StoreServer server;

    private void start(Duration patience) throws IOException {
        server = StoreServer.bind(RawSocket.ANY_PORT, patience);
        opened.add(server);
    }

    private RawSocket connect() throws IOException {
        RawSocket wire = RawSocket.to(server.address());
        opened.addFirst(wire);
        return wire;
    }

    @AfterEach
    void stop() throws Exception {
        for (AutoCloseable each : opened) each.close();
    }

    @Test
    void aStalledClientIsDroppedAndAnIdleOrWaitingOneIsNot() throws IOException {
        start(Duration.ofSeconds(2));
        RawSocket idle =
                connect().send(VALIDATE, "01", A, i64(LARGE.length)).send(LARGE).expectSilence();
        RawSocket waiting = connect().send(VALIDATE, "06", i64(1), text("late"));
        RawSocket deaf = connect().send(VALIDATE, "0a", i64(100), A.repeat(100)).expect(i64(LARGE.length));
        RawSocket halfway = connect().send(VALIDATE, "01", A);
        connect().expectHangUp();
        halfway.expectHangUp();
        assertThat(deaf.read(100 << 20).length).isLessThan(100 << 20);
        idle.send("01", text("late"), A);
        waiting.expect("00");
    }

    @Test
    void aFloodEndsItsSenderAndLeavesRoomForTheOthers() throws IOException {
        start(RawSocket.TRANSFER_TIMEOUT);
        RawSocket flood = connect().send(VALIDATE);
        for (int i = 0; i < 15; i++)
            flood.send("01", text("k" + i), i64(LARGE.length)).send(LARGE).expectSilence();
        flood.send("0e", A, i64(LARGE.length)).send(LARGE).expectHangUp();
        connect()
                .send(VALIDATE, "01", A, i64(LARGE.length))
                .send(LARGE)
                .send("07")
                .expect(i64(16));
    }

    @Test
    void whatIsReplacedOrRemovedNoLongerCounts() throws IOException {
        start(RawSocket.TRANSFER_TIMEOUT);
        RawSocket wire = connect().send(VALIDATE);
        for (int i = 0; i < 18; i++) {
            wire.send("01", A, i64(LARGE.length)).send(LARGE);
            wire.send("09", text("b"), i64(LARGE.length))
                    .send(LARGE)
                    .send("08", text("b"))
                    .expect(i64(1));
        }
    }

    @Test
    void anEndlessRequestIsCutOff() throws IOException {
        start(RawSocket.TRANSFER_TIMEOUT);
        RawSocket wire = connect().send(VALIDATE, "0b", i64(1000));
        assertThatIOException().isThrownBy(() -> {
            for (int i = 0; i < 12; i++) wire.send(A, i64(LARGE.length)).send(LARGE);
        });
        connect().send(VALIDATE, "07").expect(i64(0));
    }

    @Test
    void theDecoderReadsFuzzedBytesFaithfullyOrCallsThemCorrupt() {
        var random = new Random(7);
        int corrupt = 0;
        for (int round = 0; round < 3000; round++) {
            byte[] bytes = fuzzed(random);
            var channel = new EmbeddedChannel();
            channel.pipeline()
                    .addLast(new CommandDecoder(
                            new PendingHandshakes(RawSocket.TRANSFER_TIMEOUT),
                            new Quota(),
                            new TransferTimeout(channel, RawSocket.TRANSFER_TIMEOUT)));
            int cut = random.nextInt(bytes.length);
            try {
                channel.writeInbound(Unpooled.copiedBuffer(bytes, 0, cut));
                channel.writeInbound(Unpooled.copiedBuffer(bytes, cut, bytes.length - cut));
            } catch (CorruptedFrameException e) {
                corrupt++;
            }
            var understood = new StringBuilder();
            for (Object request : channel.inboundMessages()) {
                understood.append(HexFormat.of().formatHex(((Command) request).encode()));
            }
            assertThat(HexFormat.of().formatHex(bytes)).startsWith(understood);
            channel.finishAndReleaseAll();
        }
        assertThat(corrupt).isBetween(1, 2999);
    }

    @Test
    void fuzzedClientsDoNotDisturbAnother() throws IOException {
        start(RawSocket.TRANSFER_TIMEOUT);
        String own = text("the bystander's key");
        RawSocket bystander = connect().send(VALIDATE, "06", i64(1), own).expectSilence();
        var random = new Random(8);
        for (int round = 0; round < 300; round++) {
            try (RawSocket wire = RawSocket.to(server.address())) {
                wire.send(fuzzed(random));
            }
            bystander.expectSilence();
        }
        connect().send(VALIDATE, "01", own, A);
        bystander.expect("00").send("03", own).expect(A);
    }

    /** Well-formed requests of every kind, with a few bytes changed. */
    private static byte[] fuzzed(Random random) {
        String one = i64(1);
        String[] requests = {
            "01" + A + A,
            "02" + A + A + A,
            "03" + A,
            "04" + A + one,
            "05" + one + A,
            "06" + one + A,
            "07",
            "08" + A,
            "09" + A + A,
            "0a" + one + A,
            "0b" + one + A + A,
            "0c",
            "0d00000000",
            "0e" + A + A,
            "0f" + A,
            "10" + A,
            "11",
            "12" + A + one
        };
        var hex = new StringBuilder(VALIDATE);
        for (int i = 0; i < 10; i++) hex.append(requests[random.nextInt(requests.length)]);
        byte[] bytes = RawSocket.parse(hex.toString());
        for (int i = random.nextInt(3); i > 0; i--) bytes[random.nextInt(bytes.length)] = (byte) random.nextInt();
        return bytes;
    }
}
