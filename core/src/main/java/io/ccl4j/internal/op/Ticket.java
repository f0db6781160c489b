package io.ccl4j.internal.op;

import java.time.Duration;

/**
 * What an operation is called, and how long it may take.
 *
 * @param what its {@code toString()} names the call
 */
public record Ticket(Object what, boolean isCollective, long sequence, Duration timeout) {
    String name(String group) {
        if (sequence == 0) return what + " of group " + group;
        return what + " (" + (isCollective ? "collective " : "transfer ") + sequence + " of group " + group + ")";
    }
}
