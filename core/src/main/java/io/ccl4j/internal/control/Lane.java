package io.ccl4j.internal.control;

/** The kinds of {@link Commitment}, which a group counts apart. */
enum Lane {
    /** Collectives, and attempts at them. */
    GROUP,
    /** Messages whose place in the launch order the two ranks have agreed on. */
    ORDERED,
    /** Messages that two ranks attempt without matching them. */
    ATTEMPTED,
    /** Matched messages with a firm proposal. One that the peer's proposal declines does not count. */
    FIRM,
    /** The calls of a {@link BackgroundAgreement}. */
    BACKGROUND;

    boolean isOfAllRanks() {
        return this == GROUP || this == BACKGROUND;
    }
}
