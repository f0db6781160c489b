package io.ccl4j.internal.control;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task;
import io.ccl4j.transport.link.Endpoint;
import io.ccl4j.transport.link.Secret;
import java.io.IOException;
import java.net.InetAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Three ranks, of which the last is played by the test. The protocol's timeout is longer than the test's. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ShrinkProtocolTest {
    private final List<Endpoint> endpoints = new ArrayList<>();
    private final List<GroupLinks> ranks = new ArrayList<>();

    @BeforeEach
    void link() throws IOException {
        UUID job = UUID.randomUUID();
        for (int rank = 0; rank < 3; rank++) {
            endpoints.add(new Endpoint(InetAddress.getLoopbackAddress(), job, Secret.NONE, rank, 3, null));
        }
        for (int rank = 0; rank < 3; rank++) {
            Endpoint endpoint = endpoints.get(rank);
            endpoint.introduce(endpoints.stream()
                    .map(each -> new Endpoint.Peer(each.address(), false))
                    .toList());
            Members members = Members.world(rank, Collections.nCopies(3, "host"));
            ranks.add(new GroupLinks(endpoint.open(1, members.worldRanks(), (_, _) -> 0), members));
        }
    }

    @AfterEach
    void close() {
        endpoints.forEach(Endpoint::close);
    }

    private CompletableFuture<int[]> shrink(int rank) {
        var protocol = new ShrinkProtocol(ranks.get(rank), Duration.ofMinutes(5), Clock.SYSTEM);
        return CompletableFuture.supplyAsync(
                protocol::findSurvivors, Thread.ofPlatform().daemon()::start);
    }

    private void send(int from, int to, int list) {
        Task sent = ranks.get(from).sendBytes(to, Topic.SURVIVORS, 0, 0, new byte[] {(byte) list});
        var _ = Wait.until(Wait.isTrue(() -> sent.advance() == Task.Progress.DONE), Clock.SYSTEM, Wait.FOREVER);
    }

    @Test
    void aRankThatDiesHavingToldOnlyOneLeavesTheOthersAgreed() {
        CompletableFuture<int[]> told = shrink(0);
        CompletableFuture<int[]> untold = shrink(1);
        send(2, 0, 0b111);
        assertThat(told.join()).containsExactly(0, 1, 2);
        endpoints.get(2).close();
        assertThat(untold.join()).containsExactly(0, 1, 2);
    }

    @Test
    void nobodyWaitsForASilentRankThatAnotherHasGivenUp() {
        CompletableFuture<int[]> first = shrink(0);
        send(1, 0, 0b011);
        send(1, 0, 0b011);
        assertThat(first.join()).containsExactly(0, 1);
    }
}
