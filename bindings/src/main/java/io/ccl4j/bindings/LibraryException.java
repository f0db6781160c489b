package io.ccl4j.bindings;

import org.jspecify.annotations.Nullable;

/** A vendor's libraries cannot be used. The message says why, and what to do about it. */
public final class LibraryException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final boolean absent;

    private LibraryException(String message, boolean absent, @Nullable Throwable cause) {
        super(message, cause);
        this.absent = absent;
    }

    static LibraryException absent(String message) {
        return new LibraryException(message, true, null);
    }

    static LibraryException unusable(String message) {
        return new LibraryException(message, false, null);
    }

    static LibraryException unusable(String message, Throwable cause) {
        return new LibraryException(message, false, cause);
    }

    /** The same failure, with the stack of the present caller. */
    LibraryException again() {
        return new LibraryException(String.valueOf(getMessage()), absent, getCause());
    }

    /** True when nothing is installed; false when something is, or was asked for, but does not load. */
    public boolean isAbsent() {
        return absent;
    }
}
