package io.ccl4j.internal.op;

import io.ccl4j.Pending;
import io.ccl4j.Work;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Work with a result, which is made once, on the first thread that asks for it. */
public final class PendingResult<T> implements Pending<T> {
    private final Work work;
    private final Supplier<T> make;
    private @Nullable T result;

    public PendingResult(Work work, Supplier<T> make) {
        this.work = work;
        this.make = make;
    }

    @Override
    public T result() {
        work.await();
        synchronized (this) {
            if (result == null) result = make.get();
            return result;
        }
    }

    @Override
    public void await() {
        work.await();
    }

    @Override
    public void await(Duration limit) {
        work.await(limit);
    }

    @Override
    public void awaitOn(long stream) {
        work.awaitOn(stream);
    }

    @Override
    public boolean isDone() {
        return work.isDone();
    }

    @Override
    public CompletableFuture<T> toFuture() {
        var future = new WorkFuture<T>(work);
        var _ = work.toFuture().whenComplete((_, failure) -> {
            try {
                if (failure == null) future.complete(result());
                else future.completeExceptionally(failure);
            } catch (RuntimeException | Error e) {
                future.completeExceptionally(e);
            }
        });
        return future;
    }

    @Override
    public boolean cancel() {
        return work.cancel();
    }

    @Override
    public String toString() {
        return work.toString();
    }
}
