package io.ccl4j.internal.dispatch;

import io.ccl4j.internal.control.Failures;
import io.ccl4j.spi.Task;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** An action that another thread runs because it may block, as a task that waits for no peer. */
public record OffThread(CompletableFuture<?> action) implements Task {
    @Override
    public Progress advance() {
        if (!action.isDone()) return Progress.IDLE;
        if (action.isCompletedExceptionally()) throw Failures.restate("", action.exceptionNow());
        return Progress.DONE;
    }

    @Override
    public List<Integer> awaited() {
        return List.of();
    }
}
