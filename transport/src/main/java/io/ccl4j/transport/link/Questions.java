package io.ccl4j.transport.link;

import java.util.LinkedHashMap;
import java.util.SequencedMap;

/** The latest questions that this rank has asked one member of a group, with their answers. Any thread may call. */
final class Questions {
    /** How many different questions are remembered. The one that was asked longest ago makes room. */
    private static final int REMEMBERED = 64;

    private static final long UNANSWERED = -1;

    private record Asked(long serial, long answer) {}

    private final SequencedMap<Long, Asked> asked = new LinkedHashMap<>();
    private long serials;

    /** Forgets any earlier answer to the question, and returns the serial number that the new answer must carry. */
    synchronized long ask(long question) {
        asked.putLast(question, new Asked(++serials, UNANSWERED));
        if (asked.size() > REMEMBERED) asked.pollFirstEntry();
        return serials;
    }

    synchronized void onAnswer(long question, long serial, long answer) {
        Asked latest = asked.get(question);
        if (latest != null && latest.serial() == serial) asked.put(question, new Asked(serial, answer));
    }

    synchronized long answer(long question) {
        Asked latest = asked.get(question);
        return latest == null ? UNANSWERED : latest.answer();
    }
}
