package io.ccl4j;

import java.util.concurrent.CompletableFuture;

/** Stops the thread that runs it until the test opens it. */
final class Gate implements Runnable {
    private final CompletableFuture<Boolean> reached = new CompletableFuture<>();
    private final CompletableFuture<Boolean> opened = new CompletableFuture<>();

    @Override
    public void run() {
        reached.complete(true);
        opened.join();
    }

    void awaitReached() {
        Cluster.await(reached::isDone);
    }

    void open() {
        opened.complete(true);
    }
}
