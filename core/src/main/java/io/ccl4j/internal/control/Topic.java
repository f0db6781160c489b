package io.ccl4j.internal.control;

/** What a message is about. Each topic has tags of its own, so messages of two topics never match. */
public enum Topic {
    /** The tensors of {@code send} and {@code recv}, and the headers of tensor lists. */
    TENSORS,
    /** The parts of a host backend's collective. */
    PARTS,
    TENSOR_LIST_PAYLOADS,
    OBJECTS,
    OBJECT_COLLECTIVES,
    COLLECTIVE_CHECK,
    /** The fingerprints of messages that two devices have matched, and are about to launch. */
    PAIR_CHECK,
    /** The fingerprints of messages that two devices attempt to launch without matching. */
    PAIR_ATTEMPTS,
    BACKGROUND_CHECK,
    /** Invitations to a group's {@link Vote}. */
    INVITATIONS,
    /** When the two ends of a matched message propose to launch it. */
    PROPOSALS,
    /** The chunks of messages between ranks of different backends. */
    BRIDGED_MESSAGES,
    /** Calls in words, after a mismatch. */
    DESCRIPTIONS,
    COMMUNICATOR_IDS,
    SURVIVORS,
    IMPORTERS,
    EXPORTS;

    /** The headers of tensor lists share their topics with other messages, and differ from those in their signature. */
    static final long HEADER_SIGNATURE = -1;

    /** The tag on the link, for one of this topic's tags. */
    @SuppressWarnings("EnumOrdinal") // The order of the topics is part of the link protocol.
    long linkTag(int tag) {
        return (long) ordinal() << Integer.SIZE | Integer.toUnsignedLong(tag);
    }
}
