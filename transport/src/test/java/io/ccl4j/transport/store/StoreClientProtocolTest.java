package io.ccl4j.transport.store;

import static io.ccl4j.transport.store.RawSocket.VALIDATE;
import static io.ccl4j.transport.store.RawSocket.i64;
import static io.ccl4j.transport.store.RawSocket.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.assertj.core.api.AbstractThrowableAssert;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The client's bytes, against a server that the test plays. */
@Timeout(60)
class StoreClientProtocolTest {
    private static final Duration LONG = Duration.ofSeconds(30);
    private static final String ONLY_K = i64(1) + text("/k");

    private ServerSocket listener;
    private RawSocket server;
    private StoreClient client;

    @BeforeEach
    void connect() throws Exception {
        listener = new ServerSocket(0, 50, RawSocket.ANY_PORT.getAddress());
        connect(LONG);
    }

    private void connect(Duration timeout) throws Exception {
        var connecting = start(() -> StoreClient.connect("127.0.0.1", listener.getLocalPort(), timeout));
        server = accept().echoNonce();
        client = connecting.get();
    }

    @AfterEach
    void stop() throws IOException {
        client.close();
        server.close();
        listener.close();
    }

    private RawSocket accept() throws IOException {
        return new RawSocket(listener.accept()).expect(VALIDATE);
    }

    private static <T> Future<T> start(Callable<T> call) {
        var task = new FutureTask<>(call);
        Thread.startVirtualThread(task);
        return task;
    }

    private AbstractThrowableAssert<?, ?> assertFailure(Future<?> call) {
        return assertThatThrownBy(call::get).cause().hasMessageContaining("127.0.0.1:" + listener.getLocalPort());
    }

    @Test
    void sendsWhatPyTorchSends() throws Exception {
        var calls = start(() -> {
            client.joinAsWorker();
            client.set("k", new byte[] {'v'});
            return client.add("n", 5);
        });
        server.expect("04 0500000000000000 696e69742f 0100000000000000").send("0100000000000000");
        server.expect("01 0200000000000000 2f6b 0100000000000000 76", "07").send(i64(2));
        server.expect("07")
                .send(i64(2))
                .expect("04 0200000000000000 2f6e 0500000000000000")
                .send("0500000000000000");
        assertThat(calls.get()).isEqualTo(5);
    }

    @Test
    void readsAReplyThatArrivesAByteAtATime() throws Exception {
        var value = start(() -> client.get("k", LONG));
        server.expect("06", ONLY_K).send("00").expect("0a", ONLY_K, "05", ONLY_K);
        for (byte next : RawSocket.parse(text("split"), "00")) {
            server.send(new byte[] {next});
            Thread.sleep(1);
        }
        assertThat(value.get()).asString().isEqualTo("split");
    }

    @Test
    void aKeyDeletedBetweenWaitAndReadIsAwaitedAgain() throws Exception {
        var value = start(() -> client.get("k", LONG));
        server.expect("06", ONLY_K)
                .send("00")
                .expect("0a", ONLY_K, "05", ONLY_K)
                .send(text(""), "01");
        server.expect("06", ONLY_K)
                .send("00")
                .expect("0a", ONLY_K, "05", ONLY_K)
                .send(text("v"), "00");
        assertThat(value.get()).asString().isEqualTo("v");
    }

    @Test
    void anExpiredWaitIsCancelled() throws Exception {
        var arrived = start(() -> client.await(List.of("no"), Duration.ofMillis(1)));
        server.expect("06 0100000000000000 0300000000000000 2f6e6f", "0c").send("01");
        assertThat(arrived.get()).isFalse();
    }

    @Test
    void aWaitThatBeatsItsCancellationSucceedsAndLeavesTheConnectionInStep() throws Exception {
        var arrived = start(() -> client.await(List.of("k"), Duration.ZERO));
        server.expect("06", ONLY_K, "0c").send("00 01");
        assertThat(arrived.get()).isTrue();
        var size = start(client::size);
        server.expect("07").send(i64(42));
        assertThat(size.get()).isEqualTo(42);
    }

    @Test
    void aSilentServerTimesOutAndItsLateReplyIsNeverRead() throws Exception {
        client.close();
        server.close();
        connect(Duration.ofSeconds(2));
        var unanswered = start(client::size);
        server.expect("07");
        assertFailure(unanswered).isInstanceOf(SocketTimeoutException.class);
        server.expectHangUp();

        var size = start(client::size);
        try (RawSocket fresh = accept()) {
            fresh.echoNonce().expect("07").send(i64(3));
            assertThat(size.get()).isEqualTo(3);
        }
    }

    @Test
    void aReplyCutShortIsALostConnection() throws Exception {
        var value = start(() -> client.compareSet("k", new byte[0], new byte[0]));
        server.expect("02", text("/k"), text(""), text(""))
                .send(i64(200_000_000), "00")
                .close();
        assertFailure(value).isInstanceOf(IOException.class).hasMessageContaining("lost the connection");
    }

    @Test
    void anImpossibleLengthIsRefused() throws Exception {
        var value = start(() -> client.compareSet("k", new byte[0], new byte[0]));
        server.expect("02", text("/k"), text(""), text("")).send(i64(1L << 40));
        assertFailure(value).isInstanceOf(IOException.class).hasMessageContaining("does not speak");
    }

    @Test
    void connectTriesAgainUntilAStoreAnswers() throws Exception {
        var connecting = start(() -> StoreClient.connect("127.0.0.1", listener.getLocalPort(), LONG));
        accept().close();
        try (RawSocket impostor = accept()) {
            byte[] nonce = impostor.readNonce();
            nonce[0]++;
            impostor.send(i64(4)).send(nonce).expectHangUp();
        }
        try (RawSocket store = accept().echoNonce()) {
            connecting.get().close();
            store.expectHangUp();
        }
    }

    @Test
    void connectGivesUpOnAServerThatNeverAnswers() {
        assertFailure(start(() -> StoreClient.connect("127.0.0.1", listener.getLocalPort(), Duration.ofMillis(100))))
                .isInstanceOf(SocketTimeoutException.class);
    }
}
