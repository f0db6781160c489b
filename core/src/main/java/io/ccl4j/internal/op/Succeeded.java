package io.ccl4j.internal.op;

import io.ccl4j.Work;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** The work of a blocking call, which has succeeded when that returns. */
enum Succeeded implements Work {
    INSTANCE;

    @Override
    public void await() {}

    @Override
    public void await(Duration limit) {}

    @Override
    public void awaitOn(long stream) {}

    @Override
    public boolean isDone() {
        return true;
    }

    @Override
    public CompletableFuture<?> toFuture() {
        return CompletableFuture.completedFuture(null);
    }
}
