package io.ccl4j.internal.config;

import io.ccl4j.internal.util.OnOrOff;
import java.time.Duration;

/**
 * What a group's options say about its operations.
 *
 * @param checks whether the ranks compare each call before they make it
 * @param shapes whether they compare shapes too
 * @param messageLimit the most bytes that a self-describing message may make its receiver allocate
 */
public record GroupSettings(
        Duration timeout, boolean checks, boolean shapes, long messageLimit, RecoveryMode recovery) {
    private static final int DEFAULT_MESSAGE_MIB = 16 << 10;

    public static GroupSettings of(Options options) {
        long mebibytes =
                options.number(Options.MAX_MESSAGE, 1, Integer.MAX_VALUE).orElse(DEFAULT_MESSAGE_MIB);
        String level = options.get(Options.CHECKS).orElse("on");
        boolean shapes = level.equalsIgnoreCase("shapes");
        boolean checks =
                shapes || OnOrOff.parse(level).orElseThrow(() -> options.invalid(Options.CHECKS, "on, off or shapes"));
        return new GroupSettings(options.timeout(), checks, shapes, mebibytes << 20, RecoveryMode.of(options));
    }

    /** The value of {@code CCL4J_CHECKS}, on which the ranks must agree. */
    public String checkLevel() {
        return shapes ? "shapes" : checks ? "on" : "off";
    }
}
