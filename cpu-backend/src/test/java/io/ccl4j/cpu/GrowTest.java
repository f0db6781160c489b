package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.LocalRanks;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import io.ccl4j.spi.BackendSupport;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class GrowTest {
    private static final String SECRET = "known to the job";
    private static final Duration LONG = Duration.ofMinutes(2);

    private final Store store = Store.host("127.0.0.1", 0);
    private final ExecutorService threads = Executors.newCachedThreadPool();

    @AfterEach
    void close() {
        store.close();
        threads.close();
    }

    private static void members(int size, LocalRanks.Body body) {
        LocalRanks.run(size, builder -> builder.backend("cpu").secret(SECRET).timeout(LONG), body);
    }

    private ProcessGroup.Builder newcomer() {
        return ProcessGroup.builder().backend("cpu").store(store).secret(SECRET).timeout(LONG);
    }

    private <T> CompletableFuture<T> join(ProcessGroup.Builder builder, Function<ProcessGroup, T> body) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (ProcessGroup group = builder.join()) {
                        return body.apply(group);
                    }
                },
                threads);
    }

    private void awaitWaiting(int count) {
        assertThat(BackendSupport.await(() -> ProcessGroup.waitingToJoin(store) == count, LONG))
                .isTrue();
    }

    /** Checks that the group works, and returns this rank. */
    private static int sum(ProcessGroup group) {
        try (Tensor tensor = group.device().tensor(new int[] {group.rank() + 1})) {
            group.allReduce(tensor);
            assertThat(tensor.toIntArray()).containsExactly(group.size() * (group.size() + 1) / 2);
        }
        return group.rank();
    }

    @Test
    void newcomersFollowInTheOrderOfTheirComingAndTheRestGoOnWaiting() {
        assertThat(ProcessGroup.waitingToJoin(store)).isZero();
        var first = join(newcomer(), group -> {
            int rank = sum(group);
            try (ProcessGroup again = group.grow(store, 1)) {
                return List.of(rank, sum(again));
            }
        });
        awaitWaiting(1);
        var second = join(newcomer().rank(0).size(9), group -> {
            assertThat(group.parentRanks()).containsExactly(0, 1, -1);
            assertThat(group.toString()).contains("rank 2 of 3 in group world#3");
            return sum(group);
        });
        awaitWaiting(2);

        Queue<String> heard = new ConcurrentLinkedQueue<>();
        members(1, world -> {
            world.addListener(record -> heard.add(record.operation() + " in " + record.group()));
            try (ProcessGroup two = world.grow(store, 1)) {
                world.close();
                sum(two);
                awaitWaiting(1);
                try (ProcessGroup three = two.grow(store, 1)) {
                    sum(three);
                }
            }
        });
        assertThat(first.join()).containsExactly(1, 1);
        assertThat(second.join()).isEqualTo(2);
        assertThat(BackendSupport.await(() -> heard.contains("allReduce in world#3"), LONG))
                .isTrue();
        assertThat(ProcessGroup.waitingToJoin(store)).isZero();
    }

    @Test
    void twoGroupsThatGrowThroughOneStoreGetDifferentNewcomers() {
        var newcomers = List.of(join(newcomer(), GrowTest::sum), join(newcomer(), GrowTest::sum));
        members(2, world -> {
            try (ProcessGroup grown = world.newGroup(world.rank()).grow(store, 1)) {
                sum(grown);
            }
        });
        assertThat(newcomers).extracting(CompletableFuture::join).containsExactly(1, 1);
    }

    @Test
    void aNewcomerWithoutTheSecretIsRefusedAndTakesNobodysPlace() {
        var wrong = join(newcomer().secret("a guess"), GrowTest::sum);
        var none = join(ProcessGroup.builder().backend("cpu").store(store), GrowTest::sum);
        awaitWaiting(2);
        var right = join(newcomer(), GrowTest::sum);
        members(2, world -> {
            try (ProcessGroup grown = world.grow(store, 1)) {
                sum(grown);
            }
        });
        assertThat(right.join()).isEqualTo(2);
        assertThatThrownBy(wrong::join)
                .cause()
                .isInstanceOf(MismatchException.class)
                .hasMessageContaining("CCL4J_SECRET, and this process has another");
        assertThatThrownBy(none::join).hasMessageContaining("CCL4J_SECRET, and this process has none");
    }

    @Test
    @Tag("exhaustive")
    void aRefusedNewcomerThatWasCountedDoesNotHoldTheGroupUntilItsTimeout() {
        var wrong = join(newcomer().secret("a guess"), GrowTest::sum);
        awaitWaiting(1);
        members(2, world -> {
            assertThatThrownBy(() -> world.grow(store, 1))
                    .isInstanceOf(CclTimeoutException.class)
                    .hasMessageContainingAll("after 30 s", "1 refused");
            sum(world);
        });
        assertThatThrownBy(wrong::join).cause().isInstanceOf(MismatchException.class);
    }

    @Test
    void aNewcomerWithOtherSettingsLeavesTheOldGroupUsable() {
        var odd = join(newcomer().option("CCL4J_CHECKS", "off"), GrowTest::sum);
        members(2, world -> {
            assertThatThrownBy(() -> world.grow(store, 1))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining("CCL4J_CHECKS");
            sum(world);
        });
        assertThatThrownBy(odd::join).cause().isInstanceOf(MismatchException.class);
    }

    @Test
    void aNewcomerThatGivesUpLeavesTheList() {
        assertThatThrownBy(() -> newcomer().timeout(Duration.ofMillis(20)).join())
                .isInstanceOf(CclTimeoutException.class)
                .hasMessageContaining("no group took this process in");
        assertThat(ProcessGroup.waitingToJoin(store)).isZero();
    }

    @Test
    void badArgumentsAreRefused() {
        assertThatThrownBy(() -> ProcessGroup.builder().join())
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("store");
        assertThatThrownBy(() -> newcomer().backend("fake").join()).isInstanceOf(IllegalArgumentException.class);
        members(2, world -> {
            for (int count : new int[] {0, -1, Integer.MAX_VALUE})
                assertThatThrownBy(() -> world.grow(store, count)).isInstanceOf(IllegalArgumentException.class);
            sum(world);
            assertThatThrownBy(() -> world.grow(store, 1 + world.rank()))
                    .isInstanceOf(MismatchException.class)
                    .hasMessageContaining("the number of newcomers");
        });
    }

    @Test
    void aStoreThatIsGoneLeavesTheGroupUsable() {
        store.close();
        members(2, world -> {
            assertThatThrownBy(() -> world.grow(store, 1))
                    .isExactlyInstanceOf(CclException.class)
                    .hasMessageContaining("on rank 0");
            sum(world);
        });
    }

    @Test
    void aMemberThatFailsEndsTheWaitForNewcomers() {
        members(3, world -> {
            if (world.rank() == 2) {
                Thread self = Thread.currentThread();
                world.addListener(_ -> self.interrupt());
                assertThatThrownBy(() -> world.grow(store, 1)).hasMessageContaining("interrupted");
                return;
            }
            assertThatThrownBy(() -> world.grow(store, 1)).isInstanceOf(PeerLostException.class);
            try (ProcessGroup survivors = world.shrink()) {
                assertThat(survivors.size()).isEqualTo(2);
            }
        });
    }

    @Test
    @Tag("slow")
    void tooFewNewcomersLeaveTheGroupUsableAndGoOnWaiting() {
        var early = join(newcomer(), GrowTest::sum);
        awaitWaiting(1);
        members(2, world -> {
            world.barrier();
            ProcessGroup hasty = world.newGroup(Map.of("CCL4J_TIMEOUT", "5"));
            assertThatThrownBy(() -> hasty.grow(store, 2))
                    .isInstanceOf(CclTimeoutException.class)
                    .hasMessageContaining("1 of 2 newcomers came");
            assertThat(hasty.failure()).isEmpty();
            sum(hasty);
            try (ProcessGroup grown = world.grow(store, 1)) {
                sum(grown);
            }
        });
        assertThat(early.join()).isEqualTo(2);
    }

    @Test
    @Tag("slow")
    void aNewcomerThatHasDiedIsNeitherCountedNorChosen() {
        Store own = Store.connect("127.0.0.1", store.port());
        var dead = join(newcomer().store(own), GrowTest::sum);
        awaitWaiting(1);
        own.close();
        assertThatThrownBy(dead::join).hasMessageContaining("store");
        assertThat(ProcessGroup.waitingToJoin(store)).isZero();

        var live = join(newcomer(), GrowTest::sum);
        members(1, world -> {
            try (ProcessGroup grown = world.grow(store, 1)) {
                sum(grown);
            }
        });
        assertThat(live.join()).isOne();
    }
}
