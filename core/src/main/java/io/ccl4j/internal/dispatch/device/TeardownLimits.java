package io.ccl4j.internal.dispatch.device;

import java.time.Duration;

/**
 * How long a device gets once its group has ended. A real vendor takes seconds to make or destroy a communicator, so
 * the limits follow the group's timeout, and have floors for groups whose timeout is short.
 *
 * @param connectLimit the time after which the vendor itself gives up waiting for a peer inside a call
 */
record TeardownLimits(Duration timeout, Duration connectLimit) {
    /** No device is lost sooner than this after its group has ended. */
    static final Duration LEAST = Duration.ofSeconds(5);

    private static final Duration LEAST_FOR_CALL = Duration.ofSeconds(15);
    private static final Duration LONGEST_GRACE = Duration.ofSeconds(30);

    /** For work that a live partner may yet let finish. */
    Duration grace() {
        return Duration.ofNanos(Math.clamp(timeout.toNanos() / 4, LEAST.toNanos(), LONGEST_GRACE.toNanos()));
    }

    /** For a vendor call that waits for no peer, such as a destroy. */
    Duration localCall() {
        return longer(timeout, LEAST_FOR_CALL);
    }

    /**
     * For a vendor call of an operation, from its start. An init whose peer has died, frozen or failed ends only at the
     * vendor's own limit, however short the group's timeout is.
     */
    Duration call() {
        return longer(longer(timeout, connectLimit).plus(grace()), LEAST_FOR_CALL);
    }

    /** For a close, which after a timeout is long enough to see whether the device is lost. */
    Duration close() {
        return longer(grace(), LEAST_FOR_CALL).plusSeconds(3);
    }

    /** For a whole recovery: the end of a call, an abort, and the destroying of the communicators. */
    Duration recovery() {
        return call().plus(localCall());
    }

    private static Duration longer(Duration one, Duration other) {
        return one.compareTo(other) > 0 ? one : other;
    }
}
