package io.ccl4j.internal.call;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How a call is made.
 *
 * @param async whether it returns before its operation is done
 * @param ordered whether the operation follows the work that is on an engine's {@code stream}
 * @param limit what takes the place of the group's timeout, if anything does
 * @param nested whether it is a step of another call, which has checked and pinned the tensors
 */
public record CallMode(
        boolean async,
        boolean ordered,
        long stream,
        @Nullable Duration limit,
        boolean nested) {
    public static final CallMode BLOCKING = new CallMode(false, false, 0, null, false);
    public static final CallMode ASYNC = new CallMode(true, false, 0, null, false);

    public static CallMode after(long stream) {
        return new CallMode(true, true, stream, null, false);
    }

    public static CallMode nested(@Nullable Duration limit) {
        return new CallMode(true, false, 0, limit, true);
    }

    public CallMode withLimit(Duration newLimit) {
        return new CallMode(async, ordered, stream, newLimit, nested);
    }
}
