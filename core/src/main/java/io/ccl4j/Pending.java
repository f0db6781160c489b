package io.ccl4j;

import java.util.concurrent.CompletableFuture;

/** Work that makes a result. Only ccl4j implements this interface, which may gain methods. */
public interface Pending<T> extends Work {
    /** Waits like {@link #await()}, and returns the result, which is the same object every time. */
    T result();

    /** A future of the result. */
    @Override
    CompletableFuture<T> toFuture();
}
