package io.ccl4j;

/**
 * Hears of operations as they end, for metrics and tracing.
 *
 * <p>A rank calls {@link #onEnd} in order on a thread of its own, so that cannot hold up an operation. When the
 * listeners fall 65,536 records behind, newer records are dropped. Whatever a listener throws, an {@link Error} too, is
 * logged.
 */
@FunctionalInterface
public interface OperationListener {
    void onEnd(OperationRecord record);

    /**
     * Called on the thread that makes a call, once its arguments have passed and before it starts. It must be quick,
     * and must not call the group.
     *
     * @param operation as {@link OperationRecord#operation()} will name it
     */
    default void onStart(String operation) {}
}
