package io.ccl4j.internal.util;

import java.util.Locale;
import java.util.Optional;

/** The words that turn a setting on or off. */
public final class OnOrOff {
    private OnOrOff() {}

    /** Empty if the text means neither. */
    public static Optional<Boolean> parse(String text) {
        return switch (text.strip().toLowerCase(Locale.ROOT)) {
            case "on", "true", "1", "yes" -> Optional.of(true);
            case "off", "false", "0", "no" -> Optional.of(false);
            default -> Optional.empty();
        };
    }
}
