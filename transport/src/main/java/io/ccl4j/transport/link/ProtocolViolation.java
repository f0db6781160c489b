package io.ccl4j.transport.link;

import org.jspecify.annotations.Nullable;

/** The peer sent something that no correct peer sends. The link to that peer ends. */
final class ProtocolViolation extends RuntimeException {
    private static final long serialVersionUID = 1;

    ProtocolViolation(String what) {
        super("it sent " + what);
    }

    /** The violation that a Netty decoder has wrapped or thrown, or null if the failure is something else. */
    static @Nullable ProtocolViolation in(Throwable failure) {
        if (failure instanceof ProtocolViolation violation) return violation;
        return failure.getCause() instanceof ProtocolViolation violation ? violation : null;
    }

    /** A clause about the peer, for {@link Failure.Lost}. */
    String reason() {
        return String.valueOf(getMessage());
    }
}
