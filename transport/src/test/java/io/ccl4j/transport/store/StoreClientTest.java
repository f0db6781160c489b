package io.ccl4j.transport.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class StoreClientTest {
    private static final Duration FOREVER = ChronoUnit.FOREVER.getDuration();

    private StoreServer server;
    private StoreClient client;
    private String address;

    @BeforeEach
    void start() throws IOException {
        server = StoreServer.bind(RawSocket.ANY_PORT, RawSocket.TRANSFER_TIMEOUT);
        client = StoreClient.connect("127.0.0.1", server.address().getPort(), FOREVER);
        address = "127.0.0.1:" + server.address().getPort();
    }

    @AfterEach
    void stop() {
        client.close();
        server.close();
    }

    private static byte[] bytes(String text) {
        return text.getBytes(UTF_8);
    }

    /** Starts a call on a virtual thread, and returns once it has blocked. */
    private static <T> Future<T> blocked(Callable<T> call) throws InterruptedException {
        var task = new FutureTask<>(call);
        awaitBlocked(Thread.startVirtualThread(task));
        return task;
    }

    private static void awaitBlocked(Thread thread) throws InterruptedException {
        while (thread.isAlive() && thread.getState() != Thread.State.TIMED_WAITING) Thread.sleep(1);
    }

    @Test
    void storesReadsAndDeletes() throws IOException {
        client.set("größe", bytes("a"));
        client.append("größe", bytes("b"));
        client.set("", new byte[0]);
        assertThat(client.multiGet(List.of("größe", "", "größe"), Duration.ZERO))
                .containsExactly(bytes("ab"), new byte[0], bytes("ab"));
        assertThat(client.multiGet(List.of(), Duration.ZERO)).isEmpty();
        assertThat(client.size()).isEqualTo(2);
        assertThat(client.check(List.of("größe", ""))).isTrue();
        assertThat(client.delete("")).isTrue();
        assertThat(client.delete("")).isFalse();
        assertThat(client.check(List.of("größe", ""))).isFalse();
        assertThat(client.localAddress().getHostAddress()).isEqualTo("127.0.0.1");
    }

    @Test
    void compareSetLetsOnlyTheFirstWriterWin() throws IOException {
        assertThat(client.compareSet("k", new byte[0], bytes("first"))).isEqualTo(bytes("first"));
        assertThat(client.compareSet("k", new byte[0], bytes("second"))).isEqualTo(bytes("first"));
    }

    @Test
    void aThousandThreadsEachDrawTheirOwnNumber() throws Exception {
        var drawn = new ArrayList<Long>();
        try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
            Callable<Long> draw = () -> client.add("ticket", 1);
            for (Future<Long> ticket : threads.invokeAll(Collections.nCopies(1000, draw))) drawn.add(ticket.get());
        }
        assertThat(drawn.stream().sorted())
                .isEqualTo(LongStream.rangeClosed(1, 1000).boxed().toList());
    }

    @Test
    void waitsHoldUpNeitherWritesNorEachOtherAndCountAsOneWorker() throws Exception {
        client.joinAsWorker();
        var reads = new ArrayList<Future<byte[]>>();
        for (int i = 0; i < 20; i++) {
            String key = "k" + i;
            reads.add(blocked(() -> client.get(key, FOREVER)));
        }
        for (int i = 19; i >= 0; i--) {
            client.set("k" + i, bytes("v" + i));
            assertThat(reads.get(i).get()).isEqualTo(bytes("v" + i));
        }
        try (RawSocket wire = RawSocket.to(server.address())) {
            wire.send(RawSocket.VALIDATE, "03", RawSocket.text("init/")).expect(RawSocket.text("1"));
        }
    }

    @Test
    void anExpiryNamesTheKeyAndLeavesTheClientUsable() throws IOException {
        assertThat(client.await(List.of("late"), Duration.ofMillis(5))).isFalse();
        assertThatThrownBy(() -> client.get("late", Duration.ofMillis(5)))
                .isInstanceOf(SocketTimeoutException.class)
                .hasMessageContainingAll("\"late\"", "5 ms", address);
        client.set("late", bytes("v"));
        assertThat(client.get("late", Duration.ZERO)).isEqualTo(bytes("v"));
    }

    @Test
    void anInterruptEndsAWaitKeepsTheFlagAndLeavesTheClientUsable() throws Exception {
        var flag = new FutureTask<>(() -> {
            assertThatThrownBy(() -> client.get("k", FOREVER)).isExactlyInstanceOf(InterruptedIOException.class);
            return Thread.currentThread().isInterrupted();
        });
        Thread waiter = Thread.startVirtualThread(flag);
        awaitBlocked(waiter);
        waiter.interrupt();
        assertThat(flag.get()).isTrue();
        assertThat(client.add("k", 7)).isEqualTo(7);
    }

    @Test
    void anInterruptEndsConnect() {
        Thread.currentThread().interrupt();
        assertThatThrownBy(
                        () -> StoreClient.connect("127.0.0.1", server.address().getPort(), FOREVER))
                .isExactlyInstanceOf(InterruptedIOException.class);
        assertThat(Thread.interrupted()).isTrue();
    }

    @Test
    void addingToTextFailsAndLeavesTheClientUsable() throws IOException {
        client.set("k", bytes("text"));
        assertThatIOException().isThrownBy(() -> client.add("k", 1)).withMessageContainingAll(address, "number");
        assertThat(client.get("k", Duration.ZERO)).isEqualTo(bytes("text"));
    }

    @Test
    void takesKeysAndValuesAtTheLimitAndRefusesMore() throws IOException {
        String key = "k".repeat(8191);
        byte[] value = new byte[8_388_608];
        new Random(1).nextBytes(value);
        client.set(key, value);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.set(key + "k", value))
                .withMessageContaining("8192");
        assertThatIllegalArgumentException().isThrownBy(() -> client.get("é".repeat(4096), FOREVER));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.append(key, new byte[8_388_609]))
                .withMessageContaining("8388608");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> client.check(Collections.nCopies(131_073, "k")))
                .withMessageContaining("131072");
        assertThat(client.get(key, Duration.ZERO)).isEqualTo(value);
    }

    @Test
    void refusesSenselessArguments() {
        int port = server.address().getPort();
        assertThatIllegalArgumentException().isThrownBy(() -> StoreClient.connect(" ", port, FOREVER));
        assertThatIllegalArgumentException().isThrownBy(() -> StoreClient.connect("127.0.0.1", 0, FOREVER));
        assertThatIllegalArgumentException().isThrownBy(() -> StoreClient.connect("127.0.0.1", port, Duration.ZERO));
        assertThatIllegalArgumentException().isThrownBy(() -> client.get("k", Duration.ofSeconds(-1)));
    }

    @Test
    void aServerThatLeavesEndsAWaitAndItsSuccessorIsNotMistakenForIt() throws Exception {
        var read = blocked(() -> client.get("k", FOREVER));
        server.close();
        assertThatThrownBy(read::get)
                .cause()
                .isInstanceOf(IOException.class)
                .isNotInstanceOf(InterruptedIOException.class)
                .hasMessageContaining(address);
        server = StoreServer.bind(server.address(), RawSocket.TRANSFER_TIMEOUT);
        assertThatIOException().isThrownBy(client::size).withMessageContaining("lost the connection");
    }

    @Test
    void closeEndsAWaitAndRefusesLaterCalls() throws Exception {
        var read = blocked(() -> client.get("k", FOREVER));
        client.close();
        client.close();
        assertThatThrownBy(read::get).cause().isInstanceOf(IOException.class).hasMessageContaining("closed");
        assertThatIllegalStateException().isThrownBy(client::size);
        assertThatIllegalStateException().isThrownBy(() -> client.await(List.of("k"), FOREVER));
    }

    @Test
    void connectReportsARefusalOnlyAtTheTimeout() throws IOException {
        try (var notListening = new Socket()) {
            notListening.bind(RawSocket.ANY_PORT);
            int port = notListening.getLocalPort();
            assertThatThrownBy(() -> StoreClient.connect("127.0.0.1", port, Duration.ofMillis(500)))
                    .isInstanceOf(SocketTimeoutException.class)
                    .hasMessageContainingAll("127.0.0.1:" + port, "500 ms", "refused");
        }
    }
}
