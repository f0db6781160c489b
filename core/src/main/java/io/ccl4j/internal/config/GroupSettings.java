package io.ccl4j.internal.config;

import java.time.Duration;

/**
 * What a group's options say about its operations.
 *
 * @param checks whether the ranks compare each call before they make it
 * @param messageLimit the most bytes that a self-describing message may make its receiver allocate
 */
public record GroupSettings(Duration timeout, boolean checks, long messageLimit) {
    private static final int DEFAULT_MESSAGE_MIB = 16 << 10;

    public static GroupSettings of(Options options) {
        long mebibytes =
                options.number(Options.MAX_MESSAGE, 1, Integer.MAX_VALUE).orElse(DEFAULT_MESSAGE_MIB);
        return new GroupSettings(options.timeout(), options.isOn(Options.CHECKS, true), mebibytes << 20);
    }
}
