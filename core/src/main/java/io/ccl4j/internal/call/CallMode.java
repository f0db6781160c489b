package io.ccl4j.internal.call;

/**
 * How a call is made.
 *
 * @param async whether it returns before its operation is done
 * @param ordered whether the operation follows the work that is on an engine's {@code stream}
 */
public record CallMode(boolean async, boolean ordered, long stream) {
    public static final CallMode BLOCKING = new CallMode(false, false, 0);
    public static final CallMode ASYNC = new CallMode(true, false, 0);

    public static CallMode after(long stream) {
        return new CallMode(true, true, stream);
    }
}
