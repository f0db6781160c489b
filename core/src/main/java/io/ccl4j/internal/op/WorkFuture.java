package io.ccl4j.internal.op;

import io.ccl4j.Work;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A future that is cancelled only if its work can be, so that it never hides a message that is still delivered. */
final class WorkFuture<T extends @Nullable Object> extends CompletableFuture<T> {
    private final Work work;

    WorkFuture(Work work) {
        this.work = work;
    }

    @Override
    public boolean cancel(boolean mayInterruptIfRunning) {
        return work.cancel() && super.cancel(mayInterruptIfRunning);
    }
}
