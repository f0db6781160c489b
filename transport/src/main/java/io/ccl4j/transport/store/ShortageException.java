package io.ccl4j.transport.store;

import io.ccl4j.transport.Shortages;
import java.io.IOException;

/** This process lacks file descriptors or memory, so the store's host is not at fault. The message names the limit. */
public final class ShortageException extends IOException {
    private static final long serialVersionUID = 1;

    ShortageException(String what, Throwable cause) {
        super(what + ": " + Shortages.describe(cause), cause);
    }

    /** Says that {@code what} has failed, with this class if the cause is a shortage. */
    static IOException orPlain(String what, Throwable cause) {
        if (Shortages.reason(cause) != null) return new ShortageException(what, cause);
        return new IOException(what + ": " + cause.getMessage(), cause);
    }
}
