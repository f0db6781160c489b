package io.ccl4j;

import java.util.Collection;

/** A wait has reached its limit. {@link #ranks()} are those that it was waiting for. */
public final class CclTimeoutException extends CclException {
    private static final long serialVersionUID = 1;

    public CclTimeoutException(String message, Collection<Integer> ranks) {
        super(message, ranks, null);
    }
}
