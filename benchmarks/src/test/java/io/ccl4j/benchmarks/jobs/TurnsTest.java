package io.ccl4j.benchmarks.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.Store;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;

class TurnsTest {
    private final Queue<String> steps = new ConcurrentLinkedQueue<>();

    private CompletableFuture<Void> startJob(Store store, int side, String name) {
        return CompletableFuture.runAsync(
                () -> {
                    steps.add("start");
                    try (var turns = new Turns(store.port() + ":" + side, 0)) {
                        for (int i = 0; i < 3; i++) {
                            var _ = turns.take(() -> steps.add(name) ? 1 : 0);
                        }
                    }
                    steps.add("end");
                },
                Thread.ofPlatform()::start);
    }

    @Test
    void twoJobsWorkAlternatelyAndNeitherWhileTheOtherStartsOrEnds() {
        try (Store store = Store.host("127.0.0.1", 0)) {
            CompletableFuture<Void> first = startJob(store, 0, "first");
            var _ = store.get("turn/1");
            CompletableFuture.allOf(first, startJob(store, 1, "second")).join();
        }

        assertThat(steps)
                .containsExactly(
                        "start", "start", "first", "second", "first", "second", "first", "second", "end", "end");
    }
}
