package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.LocalRanks;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(60)
class InitTest {
    @AutoClose
    private final Store store = Store.host("127.0.0.1", 0);

    private ProcessGroup.Builder rank(int rank, int size) {
        return ProcessGroup.builder().rank(rank).size(size).store(store).timeout(Duration.ofSeconds(20));
    }

    /** What each init throws, or null. */
    private static List<Throwable> initAll(ProcessGroup.Builder... builders) {
        List<CompletableFuture<Void>> inits = new ArrayList<>();
        for (var builder : builders) {
            inits.add(CompletableFuture.runAsync(() -> builder.init().close(), Thread::startVirtualThread));
        }
        return inits.stream()
                .map(init -> init.handle((_, failure) -> failure == null ? null : failure.getCause())
                        .join())
                .toList();
    }

    @Test
    void everyRankNamesTheOneThatNeverCame() {
        List<Throwable> failures = initAll(rank(0, 4), rank(1, 4).timeout(Duration.ofSeconds(2)), rank(3, 4));
        for (Throwable failure : failures) {
            assertThat(failure).isInstanceOf(CclTimeoutException.class).hasMessageContaining("rank 2 never arrived");
            assertThat(((CclTimeoutException) failure).ranks()).containsExactly(2);
        }
        assertThat(store.size()).isZero();
        assertThat(initAll(rank(0, 2), rank(1, 2))).containsOnlyNulls();
    }

    @Test
    void aMissingRankZeroIsNamedToo() {
        assertThat(initAll(rank(1, 2).timeout(Duration.ofMillis(200))).getFirst())
                .hasMessageContaining("rank 0 never arrived");
    }

    @Test
    void ranksThatDisagreeAreToldHow() {
        assertThat(initAll(rank(0, 2), rank(1, 3)))
                .allSatisfy(failure -> assertThat(failure)
                        .isInstanceOf(MismatchException.class)
                        .hasMessageContaining("WORLD_SIZE: rank 0 has 2; rank 1 has 3"));
        assertThat(initAll(rank(0, 3), rank(1, 3), rank(1, 3)))
                .allSatisfy(failure -> assertThat(failure).hasMessageContaining("two processes claim rank 1"));
        assertThat(initAll(rank(0, 3), rank(1, 3).option("ccl4j_checks", "OFF"), rank(2, 3)))
                .allSatisfy(failure -> {
                    assertThat(failure).hasMessageContaining("CCL4J_CHECKS: ranks 0, 2 have on; rank 1 has off");
                    assertThat(((MismatchException) failure).ranks()).containsExactly(1);
                });
    }

    @Test
    void aTakenPortIsNamed() {
        assertThat(initAll(ProcessGroup.builder().rank(0).size(2).master("127.0.0.1", store.port()))
                        .getFirst())
                .hasMessageContaining("127.0.0.1:" + store.port());
    }

    @ParameterizedTest
    @CsvSource({
        "RANK, 2, RANK must be a whole number from 0 to 1",
        "WORLD_SIZE, two, WORLD_SIZE must be a whole number from 1 to 65536",
        "CCL4J_TIMEOUT, -1, CCL4J_TIMEOUT must be a number of seconds above 0",
        "CCL4J_TRANSPORT, udp, CCL4J_TRANSPORT must be auto or tcp",
        "CCL4J_CHECKS, maybe, 'CCL4J_CHECKS must be on, off or shapes'",
        "CCL4J_BACKEND, gloo, the installed ones are [cpu]",
        "CCL4J_BIND_ADDRESS, 0.0.0.0, must be an address that peers can call",
        "CCL4J_SOCKET_IFNAME, nowhere0, CCL4J_SOCKET_IFNAME=nowhere0 matches no interface",
        "CCL4J_KEEPALIVE, 1, CCL4J_KEEPALIVE must be a whole number from 2 to 86400",
        "CCL4J_TIMEOUTS, 1, unknown option CCL4J_TIMEOUTS"
    })
    void aBadSettingIsRefusedBeforeAnyoneIsWaitedFor(String name, String value, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(rank(1, 2).option(name, value)::init)
                .withMessageContaining(message);
    }

    @Test
    void withoutALauncherTheMessageSaysWhatToDo() {
        assertThatIllegalArgumentException()
                .isThrownBy(ProcessGroup::init)
                .withMessageContainingAll("WORLD_SIZE is not set", "ccl4j run");
    }

    @Test
    void subgroupsAreNumberedInTheOrderGiven() {
        LocalRanks.run(3, world -> {
            assertThatIllegalArgumentException().isThrownBy(() -> world.newGroup(0, 1, 2, 2));
            assertThatIllegalArgumentException().isThrownBy(() -> world.newGroup(0, 1, 2, 3));
            assertThatIllegalArgumentException().isThrownBy(() -> world.newGroup((world.rank() + 1) % 3));
            assertThatIllegalArgumentException().isThrownBy(() -> world.newGroup(Map.of("RANK", "0")));
            if (world.rank() == 1) return;
            try (ProcessGroup pair = world.newGroup(Map.of("CCL4J_TIMEOUT", "12.5"), 2, 0)) {
                assertThat(pair.rank()).isEqualTo(world.rank() == 2 ? 0 : 1);
                assertThat(pair.parentRanks()).containsExactly(2, 0);
                assertThat(pair.timeout()).hasMillis(12_500);
            }
        });
    }
}
