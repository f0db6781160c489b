package io.ccl4j;

/**
 * Hears of operations as they end, for metrics and tracing.
 *
 * <p>A rank's listeners are called in order on a thread of their own, so they cannot hold up an operation. When they fall
 * 65,536 records behind, newer ones are dropped. What they throw is logged.
 */
@FunctionalInterface
public interface OperationListener {
    void onEnd(OperationRecord record);

    /**
     * Called on the thread that makes a call, once its arguments have passed and before it starts. It must be quick, and must
     * not call the group.
     *
     * @param operation as {@link OperationRecord#operation()} will name it
     */
    default void onStart(String operation) {}
}
