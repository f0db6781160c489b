package io.ccl4j.torch.gloo;

/** A slot is a user's tag, or else the kind of a collective and its number in the group. */
final class Slots {
    private static final int KIND_SHIFT = 56;
    private static final int NUMBER_SHIFT = 24;

    /** Gloo's collectives, in the order of their codes, which start at 1. */
    enum Kind {
        GATHER("gather"),
        ALL_GATHER("allGather"),
        REDUCE("reduce"),
        ALL_REDUCE("allReduce or reduceScatter"),
        SCATTER("scatter"),
        BROADCAST("broadcast"),
        BARRIER("barrier"),
        ALL_TO_ALL("allToAll");

        private final String method;

        Kind(String method) {
            this.method = method;
        }

        /** Whether two ranks that agree on the root never both send to each other. */
        boolean isOneWay() {
            return this == GATHER || this == SCATTER || this == BROADCAST;
        }

        @Override
        public String toString() {
            return method;
        }
    }

    private static final Kind[] KINDS = Kind.values();

    private Slots() {}

    @SuppressWarnings("EnumOrdinal") // The order of the kinds is Gloo's.
    static long of(Kind kind, int number) {
        return (kind.ordinal() + 1L) << KIND_SHIFT | Integer.toUnsignedLong(number) << NUMBER_SHIFT;
    }

    static boolean isTag(long slot) {
        return slot >= 0 && slot <= Integer.MAX_VALUE;
    }

    static boolean isValid(long slot) {
        long code = slot >>> KIND_SHIFT;
        return isTag(slot) || (code >= 1 && code <= KINDS.length && slot == of(kind(slot), number(slot)));
    }

    static Kind kind(long slot) {
        return KINDS[(int) (slot >>> KIND_SHIFT) - 1];
    }

    static int number(long slot) {
        return (int) (slot >>> NUMBER_SHIFT);
    }
}
