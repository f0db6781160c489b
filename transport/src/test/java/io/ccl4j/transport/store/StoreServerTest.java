package io.ccl4j.transport.store;

import static io.ccl4j.transport.store.RawSocket.VALIDATE;
import static io.ccl4j.transport.store.RawSocket.i64;
import static io.ccl4j.transport.store.RawSocket.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

@Timeout(60)
class StoreServerTest {
    private static final int MAX_VALUE = 8_388_608;
    private static final String A = text("a");
    private static final String B = text("b");

    /** Requests recorded from PyTorch 2.13's client, each with its server's reply. */
    private static final String[][] RECORDED = {
        {"00 cef7853c 0d ef250000", "ef250000"},
        {"04 0500000000000000 696e69742f 0100000000000000", "0100000000000000"},
        {"01 0200000000000000 2f6b 0100000000000000 76", ""},
        {"06 0100000000000000 0200000000000000 2f6b", "00"},
        {"03 0200000000000000 2f6b", "0100000000000000 76"},
        {"04 0200000000000000 2f6e 0500000000000000", "0500000000000000"},
        {"06 0100000000000000 0300000000000000 2f6e6f", ""},
        {"0c", "01"},
    };

    private final List<RawSocket> wires = new ArrayList<>();
    private StoreServer server;

    @BeforeEach
    void start() throws IOException {
        server = StoreServer.bind(RawSocket.ANY_PORT, RawSocket.TRANSFER_TIMEOUT);
    }

    @AfterEach
    void stop() throws IOException {
        for (RawSocket wire : wires) wire.close();
        server.close();
    }

    private RawSocket stranger() throws IOException {
        wires.add(RawSocket.to(server.address()));
        return wires.getLast();
    }

    private RawSocket client() throws IOException {
        return stranger().send(VALIDATE);
    }

    private static String[] recorded(int side) {
        return Arrays.stream(RECORDED).map(exchange -> exchange[side]).toArray(String[]::new);
    }

    private static byte[] randomBytes(int length) {
        byte[] bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    @Test
    void answersARecordedPyTorchClient() throws IOException {
        RawSocket wire = stranger();
        for (String[] exchange : RECORDED) wire.send(exchange[0]).expect(exchange[1]);
        wire.expectSilence();
    }

    @Test
    void answersPipelinedRequestsInOrder() throws IOException {
        stranger().send(recorded(0)).expect(recorded(1)).expectSilence();
    }

    @Test
    void answersRequestsThatArriveAByteAtATime() throws IOException {
        RawSocket wire = stranger();
        RawSocket pacer = client();
        for (byte next : RawSocket.parse(recorded(0))) {
            wire.send(new byte[] {next});
            pacer.expectSilence();
        }
        wire.expect(recorded(1)).expectSilence();
    }

    @Test
    void anEmptyValueIsPresentThoughItReadsLikeAMissingOne() throws IOException {
        RawSocket wire = client();
        wire.send("03", A).expect(text("")).send("05", i64(1), A).expect("01");
        wire.send("01", A, text(""))
                .send("03", A)
                .expect(text(""))
                .send("05", i64(1), A)
                .expect("00");
    }

    @Test
    void setsAppendsReadsAndDeletesSeveralKeys() throws IOException {
        RawSocket wire = client();
        wire.send("0b", i64(2), A, text("1"), B, text("2"));
        wire.send("09", B, text("3"), "09", text("c"), text("4"));
        wire.send("0a", i64(3), text("c"), B, A).expect(text("4"), text("23"), text("1"));
        wire.send("07").expect(i64(3));
        wire.send("08", A, "08", A, "08", B).expect(i64(1), i64(0), i64(1));
        wire.send("11").expect(i64(1), text("c")).expectSilence();
    }

    @Test
    void keysAreOpaqueBytes() throws IOException {
        RawSocket wire = client().send("01", i64(1), "ff", text("v"));
        wire.send("05", i64(1), i64(1), "fe").expect("01");
        wire.send("11").expect(i64(1), i64(1), "ff");
    }

    @ParameterizedTest
    @CsvSource({"0, -12, -12", "' 12ab', 1, 13", "+7, 0, 7", "9223372036854775807, 1, -9223372036854775808"})
    void countersAreDecimalText(String before, long delta, long after) throws IOException {
        RawSocket wire = client().send("01", A, text(before));
        wire.send("04", A, i64(delta)).expect(i64(after));
        wire.send("03", A).expect(text(Long.toString(after)));
    }

    @Test
    void compareSetStoresOnlyOnAMatchAndWakesOnlyThen() throws IOException {
        RawSocket waiter = client().send("06", i64(1), A).expectSilence();
        RawSocket wire = client();
        wire.send("02", A, text("old"), text("new")).expect(text("old"));
        wire.send("07").expect(i64(0));
        waiter.expectSilence();
        wire.send("02", A, text(""), text("first")).expect(text("first"));
        waiter.expect("00");
        wire.send("02", A, text(""), text("second")).expect(text("first"));
        wire.send("02", A, text("first"), text("third")).expect(text("third"));
    }

    static Stream<String> writes() {
        return Stream.of("01" + A + B, "09" + A + B, "04" + A + i64(0), "0b" + i64(1) + A + B, "0e" + A + B);
    }

    @ParameterizedTest
    @MethodSource("writes")
    void everyKindOfWriteWakesAWaiter(String write) throws IOException {
        RawSocket waiter = client().send("06", i64(1), A).expectSilence();
        client().send(write);
        waiter.expect("00").expectSilence();
    }

    @Test
    void aWaitEndsOnceEachKeyHasBeenWrittenEvenIfDeletedSince() throws IOException {
        RawSocket waiter = client().send("06", i64(3), A, B, A).expectSilence();
        RawSocket writer = client().send("01", A, A, "08", A).expect(i64(1));
        waiter.expectSilence();
        writer.send("01", B, B);
        waiter.expect("00").expectSilence();
    }

    @Test
    void noKeysAreAllPresent() throws IOException {
        client().send("06", i64(0), "05", i64(0)).expect("00 00").expectSilence();
    }

    @Test
    void aCancelledWaitIsNeverAnswered() throws IOException {
        client().send("06", i64(1), A, "0c").expect("01").send("01", A, A).expectSilence();
    }

    @Test
    void aLateCancellationIsAnsweredBehindTheWait() throws IOException {
        client().send("06", i64(1), A, "01", A, A, "0c").expect("00 01").expectSilence();
    }

    @Test
    void queuesAreFirstInFirstOutAndApartFromValues() throws IOException {
        RawSocket wire = client().send("0e", A, text("1"), "0e", A, text("2"));
        wire.send("10", A, "07", "11", "08", A, "05", i64(1), A).expect(i64(2), i64(0), i64(0), i64(0), "00");
        wire.send("0f", A, "0f", A, "0f", A).expect(i64(2), text("1"), i64(1), text("2"), i64(0));
        wire.send("05", i64(1), A).expect("01").expectSilence();
    }

    @Test
    void aPushWakesOneWaiter() throws IOException {
        RawSocket first = client().send("06", i64(1), A).expectSilence();
        RawSocket second = client().send("06", i64(1), A).expectSilence();
        RawSocket producer = client().send("0e", A, B).expectSilence();
        first.expect("00");
        second.expectSilence();
        producer.send("0e", A, B);
        second.expect("00");
    }

    @Test
    void aBarrierOpensWhenEnoughHaveArrivedCountingThoseWhoGaveUp() throws IOException {
        RawSocket quitter = client().send("12", A, i64(3), "0c").expect("01");
        RawSocket patient = client().send("12", A, i64(3)).expectSilence();
        client().send("12", A, i64(3)).expect("00");
        patient.expect("00");
        quitter.expectSilence().send("03", A).expect(text("3"));
    }

    @Test
    void takesKeysValuesAndCountsAtTheirLimits() throws IOException {
        String key = text("k".repeat(8192));
        byte[] value = randomBytes(MAX_VALUE);
        RawSocket wire = client().send("01", key, i64(MAX_VALUE)).send(value).send("09", key, text("!"));
        assertThat(wire.send("03", key).expect(i64(MAX_VALUE + 1)).read(MAX_VALUE))
                .isEqualTo(value);
        wire.expect("21").send("05", i64(131_072), A.repeat(131_072)).expect("01");
    }

    static Stream<String> junk() {
        return Stream.of(
                HexFormat.of().formatHex(new byte[] {'G', 'E', 'T', ' ', '/'}),
                "00 cef7853d",
                "0d 00000000",
                VALIDATE + VALIDATE,
                VALIDATE + "13",
                VALIDATE + "ff",
                VALIDATE + "03" + i64(8193),
                VALIDATE + "03" + i64(-1),
                VALIDATE + "01" + A + i64(MAX_VALUE + 1),
                VALIDATE + "01" + A + i64(1L << 32),
                VALIDATE + "05" + i64(131_073),
                VALIDATE + "0b" + i64(Long.MIN_VALUE),
                VALIDATE + "06" + i64(1) + B + "06" + i64(1) + B,
                VALIDATE + "01" + A + text("many") + "04" + A + i64(1),
                VALIDATE + "01" + A + text("9223372036854775808") + "04" + A + i64(1));
    }

    @ParameterizedTest
    @MethodSource("junk")
    void dropsAClientThatSendsJunkAndServesTheOthers(String junk) throws IOException {
        String late = text("late");
        RawSocket bystander = client().send("06", i64(1), late).expectSilence();
        stranger().send(junk, "01", late, A).expectHangUp();
        bystander.expectSilence();
        client().send("01", late, A);
        bystander.expect("00");
    }

    @Test
    void aClientThatNeverReadsATerabyteReplyHoldsUpNobody() throws IOException {
        RawSocket greedy = client().send("01", A, i64(MAX_VALUE)).send(new byte[MAX_VALUE]);
        greedy.send("0a", i64(131_072), A.repeat(131_072)).expect(i64(MAX_VALUE));
        client().send("07").expect(i64(1));
    }

    @Test
    void appliesAWriteFromAClientThatLeavesAtOnce() throws IOException {
        client().send("01", A, B).close();
        client().send("06", i64(1), A).expect("00").send("03", A).expect(B);
    }

    @Test
    void closeSendsTheRepliesAlreadyMade() throws Exception {
        byte[] value = randomBytes(MAX_VALUE);
        RawSocket wire = client().send("01", A, i64(MAX_VALUE)).send(value);
        wire.send("0a", i64(2), A, A).expect(i64(MAX_VALUE));
        RawSocket idle = client().expectSilence();
        Thread closer = Thread.ofPlatform().start(server::close);
        idle.expectHangUp();
        assertThat(wire.read(MAX_VALUE)).isEqualTo(value);
        assertThat(wire.expect(i64(MAX_VALUE)).read(MAX_VALUE)).isEqualTo(value);
        wire.expectHangUp();
        closer.join();
    }

    @Test
    void aPortJustClosedCanBeBoundAgain() throws IOException {
        InetSocketAddress address = server.address();
        RawSocket wire = client().expectSilence();
        server.close();
        server.close();
        wire.expectHangUp();
        wire.close();
        server = StoreServer.bind(address, RawSocket.TRANSFER_TIMEOUT);
        client().expectSilence();
    }

    @Test
    void aPortInUseIsNamed() {
        assertThatIOException()
                .isThrownBy(() -> StoreServer.bind(server.address(), RawSocket.TRANSFER_TIMEOUT))
                .withMessageContaining("127.0.0.1:" + server.address().getPort());
    }

    @Test
    void anUnresolvedHostIsNamed() {
        assertThatIOException()
                .isThrownBy(() -> StoreServer.bind(
                        InetSocketAddress.createUnresolved("nowhere.invalid", 29500), RawSocket.TRANSFER_TIMEOUT))
                .withMessageContaining("nowhere.invalid:29500");
    }

    @Test
    void leavesItsPortFreeOnOtherAddresses() throws IOException {
        var sibling = new InetSocketAddress(
                InetAddress.ofLiteral("127.0.0.2"), server.address().getPort());
        try (var other = StoreServer.bind(sibling, RawSocket.TRANSFER_TIMEOUT);
                var wire = RawSocket.to(other.address())) {
            client().send("01", A, A).expectSilence();
            wire.send(VALIDATE, "07").expect(i64(0));
        }
    }
}
