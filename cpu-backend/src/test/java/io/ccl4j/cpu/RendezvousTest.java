package io.ccl4j.cpu;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.CclException;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import io.ccl4j.transport.link.Endpoint;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Init among strangers, junk and leftovers. The ranks' timeout is longer than the test's, so nothing here waits it out.
 */
@Timeout(value = 90, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
@Execution(CONCURRENT)
class RendezvousTest {
    private static final String LOOPBACK = "127.0.0.1";
    private static final String SECRET = "open sesame, and then some";
    private static final String ANNOUNCEMENT = "ccl4j/job";

    @AutoClose
    private final Store store = Store.host(LOOPBACK, 0);

    private static ProcessGroup.Builder unplaced(int rank, int size) {
        return ProcessGroup.builder().rank(rank).size(size).timeout(Duration.ofMinutes(2));
    }

    private ProcessGroup.Builder rank(int rank, int size) {
        return unplaced(rank, size).store(store).secret(SECRET);
    }

    /** Joins, and gives the sum of every rank's {@code value}. */
    private static CompletableFuture<Integer> sum(ProcessGroup.Builder builder, int value) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (ProcessGroup world = builder.init();
                            Tensor tensor = world.device().tensor(new int[] {value})) {
                        world.allReduce(tensor);
                        return tensor.toIntArray()[0];
                    }
                },
                Thread.ofPlatform().daemon()::start);
    }

    private static void assertSums(int expected, List<CompletableFuture<Integer>> ranks) {
        assertThat(ranks.stream().map(CompletableFuture::join)).containsOnly(expected);
    }

    private static CclException failure(CompletableFuture<?> rank) {
        return (CclException) rank.handle((_, thrown) -> thrown.getCause()).join();
    }

    /** A line as a writer without a secret makes it. */
    private static byte[] line(int version, Object id, String text) {
        return ("\nccl4j " + version + " " + "0".repeat(64) + " " + id + " " + text + "\n").getBytes(UTF_8);
    }

    private String announcedKeys() {
        return "ccl4j/" + new String(store.get(ANNOUNCEMENT), UTF_8).split(" ", -1)[3] + "/";
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({
        "first, second, rank 0 has one; rank 1 has another",
        "first, '', rank 0 has one; rank 1 has none",
        "'', second, rank 0 has none; rank 1 has one"
    })
    void ranksWithDifferentSecretsAreBothTold(String leaders, String followers, String how) {
        var leader = sum(unplaced(0, 2).store(store).option("CCL4J_SECRET", leaders), 1);
        var follower = sum(unplaced(1, 2).store(store).option("CCL4J_SECRET", followers), 1);
        assertThat(failure(follower))
                .isInstanceOf(MismatchException.class)
                .hasMessageContaining("CCL4J_SECRET: " + how);
        assertThat(failure(leader)).hasMessageContaining("CCL4J_SECRET").hasMessageNotContainingAny("first", "second");
        assertThat(failure(leader).ranks()).containsExactly(1);
    }

    @Test
    void aStrangerIsRefusedAndTheTrueRankTakesItsPlace() {
        var leader = sum(rank(0, 2), 1);
        assertThat(failure(sum(rank(1, 2).secret("a guess"), 100))).hasMessageContaining("CCL4J_SECRET");
        assertSums(3, List.of(leader, sum(rank(1, 2), 2)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"junk", "1", "-7", "forged"})
    void initSurvivesEveryKeyBeingOverwritten(String junk) throws IOException {
        try (var decoy = new ServerSocket(0, 1, InetAddress.ofLiteral(LOOPBACK))) {
            var leader = sum(rank(0, 3), 1);
            var early = sum(rank(1, 3), 2);
            String keys = announcedKeys();
            store.get(keys + "CARD_COUNT");
            String card = "2 3 127.0.0.1 " + decoy.getLocalPort() + " machine host process -1";
            byte[] value = junk.equals("forged") ? line(2, UUID.randomUUID(), card) : junk.getBytes(UTF_8);
            for (String name :
                    "CARDS CARD_COUNT CARD_BELL REFUSED VERDICT RECEIPTS RECEIPT_COUNT RECEIPT_BELL".split(" ", -1)) {
                store.set(keys + name, value);
            }
            store.set(ANNOUNCEMENT, value);
            assertSums(7, List.of(leader, early, sum(rank(2, 3), 4)));
        }
    }

    @Test
    void anotherVersionIsRefusedByNameInBothRoles() {
        store.set(ANNOUNCEMENT, line(99, UUID.randomUUID(), "whatever it says"));
        assertThat(failure(sum(unplaced(1, 2).store(store), 1)))
                .hasMessageContaining(
                        "protocol version: rank 0 has version 99; rank 1 has version " + Endpoint.VERSION);
        store.delete(ANNOUNCEMENT);

        var leader = sum(unplaced(0, 2).store(store), 1);
        store.append(announcedKeys() + "CARDS", line(99, UUID.randomUUID(), "1 and so on"));
        assertThat(failure(leader))
                .hasMessageContaining("rank 1 has version 99; rank 0 has version " + Endpoint.VERSION);
    }

    @ParameterizedTest
    @ValueSource(strings = {SECRET, "the secret of an earlier run"})
    void anIdLeftByALostRankZeroDoesNotStrandTheNextInit(String earlier) {
        Store lost = Store.connect(LOOPBACK, store.port());
        var killed = sum(unplaced(0, 2).store(lost).secret(earlier), 100);
        String stale = announcedKeys();
        lost.close();
        assertThatThrownBy(killed::join).hasMessageContaining("closed");

        var follower = sum(rank(1, 2), 2);
        store.get(stale + "CARD_BELL");
        assertSums(3, List.of(sum(rank(0, 2), 1), follower));
    }

    /** Starts rank 1 of 3, and cuts it off once rank 0 can see its record. */
    private void loseRankOne() {
        Store lost = Store.connect(LOOPBACK, store.port());
        var killed = sum(rank(1, 3).store(lost), 100);
        store.get(announcedKeys() + "CARD_COUNT");
        lost.close();
        assertThatThrownBy(killed::join).hasMessageContaining("closed");
    }

    @Test
    void aRankThatIsStartedAgainDuringInitTakesItsOwnPlace() {
        var leader = sum(rank(0, 3), 1);
        String first = announcedKeys();
        loseRankOne();
        var again = sum(rank(1, 3), 2);
        store.get(first + "VERDICT");
        assertSums(7, List.of(leader, again, sum(rank(2, 3), 4)));
    }

    @Tag("slow")
    @Test
    void aRankThatHasDiedWaitingIsWaitedForThoughAllOthersHaveCome() throws InterruptedException {
        var leader = sum(rank(0, 3), 1);
        String first = announcedKeys();
        loseRankOne();
        Thread.sleep(Duration.ofSeconds(2));
        var last = sum(rank(2, 3), 4);
        store.get(first + "VERDICT");
        assertSums(7, List.of(leader, sum(rank(1, 3), 2), last));
    }

    @Test
    void losingRankZeroWithItsStoreNamesRankZero() {
        var _ = sum(rank(0, 3), 1);
        var follower = sum(unplaced(1, 3).master(LOOPBACK, store.port()).secret(SECRET), 1);
        store.get(announcedKeys() + "CARD_COUNT");
        store.close();
        assertThat(failure(follower)).isInstanceOf(PeerLostException.class).hasMessageContaining("rank 0");
        assertThat(failure(follower).ranks()).containsExactly(0);
    }

    @ParameterizedTest
    @CsvSource({"::1, tcp", "[::1], auto"})
    void aJobRunsOverIpv6AndLeavesIpv4Free(String address, String transport) throws IOException {
        try (Store six = Store.host(address, 0);
                var four = new ServerSocket(six.port(), 1, InetAddress.ofLiteral("127.0.0.3"))) {
            assertSums(
                    3,
                    IntStream.range(0, 3)
                            .mapToObj(rank -> sum(
                                    unplaced(rank, 3)
                                            .master(address, four.getLocalPort())
                                            .bindAddress(rank == 0 ? address : "")
                                            .option("CCL4J_EXTERNAL_STORE", 1)
                                            .option("CCL4J_TRANSPORT", transport),
                                    1))
                            .toList());
        }
    }

    @Test
    void aTakenPortIsNamedAndJobsOnAnyFreePortNeverMeet() {
        assertThat(failure(sum(unplaced(0, 2).master(LOOPBACK, store.port()), 1)))
                .hasMessageContaining("cannot host the store at 127.0.0.1:" + store.port());
        try (Store first = Store.host(LOOPBACK, 0);
                Store second = Store.host(LOOPBACK, 0)) {
            assertThat(first.port()).isNotEqualTo(second.port());
            var ones = List.of(
                    sum(unplaced(0, 2).store(first), 1), sum(unplaced(1, 2).master(LOOPBACK, first.port()), 1));
            var tens = List.of(
                    sum(unplaced(0, 2).store(second), 10), sum(unplaced(1, 2).master(LOOPBACK, second.port()), 10));
            assertSums(2, ones);
            assertSums(20, tens);
        }
    }

    @Tag("slow")
    @Test
    void storeRequestsPerRankDoNotGrowWithTheGroupAndNeverHoldTheSecret() throws IOException {
        int few = mostRequests(4);
        long start = System.nanoTime();
        int many = mostRequests(64);
        // A waiting rank looks around after 2, 6, 14 and 30 s, at five requests a look.
        long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
        long looks = IntStream.of(2, 6, 14, 30, 46, 62, 78)
                .filter(look -> look <= seconds)
                .count();
        // A meeting that takes 2 s is held a second time, in case a rank has died meanwhile.
        assertThat((long) many).isLessThanOrEqualTo((seconds < 2 ? 1L : 2L) * (few + 5 * looks));
    }

    private int mostRequests(int size) throws IOException {
        List<Tap> taps = new ArrayList<>();
        try {
            List<CompletableFuture<Integer>> ranks = new ArrayList<>();
            for (int rank = 0; rank < size; rank++) {
                taps.add(new Tap(store.port()));
                var builder =
                        unplaced(rank, size).master(LOOPBACK, taps.getLast().port());
                ranks.add(sum(builder.secret(SECRET).option("CCL4J_EXTERNAL_STORE", 1), rank));
            }
            assertSums(size * (size - 1) / 2, ranks);
            for (Tap tap : taps)
                assertThat(String.join("", tap.packets()))
                        .contains("ccl4j " + Endpoint.VERSION + " ")
                        .doesNotContain("sesame");
            return taps.stream().mapToInt(tap -> tap.packets().size()).max().orElseThrow();
        } finally {
            for (Tap tap : taps) tap.close();
        }
    }
}
