package io.ccl4j;

import java.util.Collection;

/** An operation needs a rank that has closed its group, failed, exited or cannot be reached. */
public final class PeerLostException extends CclException {
    private static final long serialVersionUID = 1;

    public PeerLostException(String message, Collection<Integer> ranks) {
        super(message, ranks, null);
    }
}
