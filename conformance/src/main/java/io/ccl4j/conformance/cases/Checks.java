package io.ccl4j.conformance.cases;

import io.ccl4j.CclException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** Assertions, since the suite must run without a test library. */
final class Checks {
    static final String OFFSET_RULE = "For a tensor of internal format, it's storage_offset must be 0";

    private Checks() {}

    static void check(boolean holds, String otherwise) {
        if (!holds) throw new AssertionError(otherwise);
    }

    static void equal(String what, Object actual, Object expected) {
        if (!Objects.equals(actual, expected)) {
            throw new AssertionError(what + " is " + actual + ", but should be " + expected);
        }
    }

    /** Requires the action to throw this type with all these words in its message, and returns the exception. */
    static <T extends Exception> T fails(Class<T> type, RankContext.Action action, String... words) {
        try {
            action.run();
        } catch (Exception e) {
            if (!type.isInstance(e)) throw new AssertionError("expected " + type.getSimpleName() + ", but got " + e, e);
            mentions(e, words);
            return type.cast(e);
        }
        throw new AssertionError("expected " + type.getSimpleName() + ", but the call succeeded");
    }

    /** The call must throw for a bad argument. */
    static void refused(RankContext.Action action, String... words) {
        fails(IllegalArgumentException.class, action, words);
    }

    static void mentions(Exception e, String... words) {
        String message = String.valueOf(e.getMessage()).toLowerCase(Locale.ROOT);
        for (String word : words) {
            if (!message.contains(word.toLowerCase(Locale.ROOT))) {
                throw new AssertionError("the message should mention \"" + word + "\": " + e, e);
            }
        }
    }

    static void blames(CclException e, Integer... ranks) {
        if (!e.ranks().equals(List.of(ranks))) {
            throw new AssertionError("ranks() is " + e.ranks() + ", but should be " + List.of(ranks) + ": " + e, e);
        }
    }
}
