package io.ccl4j;

import java.util.Collection;

/**
 * Ranks made calls that do not fit together. {@link #ranks()} are the odd ones, or all that took part if no call is in
 * the majority.
 */
public final class MismatchException extends CclException {
    private static final long serialVersionUID = 1;

    public MismatchException(String message, Collection<Integer> ranks) {
        super(message, ranks, null);
    }
}
