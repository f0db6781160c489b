package io.ccl4j.transport.link;

/** The peer sent something that no correct peer sends. It costs that peer its link. */
final class ProtocolViolation extends RuntimeException {
    private static final long serialVersionUID = 1;

    ProtocolViolation(String what) {
        super("it sent " + what);
    }
}
