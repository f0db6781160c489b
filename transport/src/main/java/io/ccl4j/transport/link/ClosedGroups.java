package io.ccl4j.transport.link;

import java.util.LinkedHashMap;
import java.util.SequencedMap;
import org.jspecify.annotations.Nullable;

/**
 * The notes of the latest groups that this rank closed after a failure, or before they were established. They are kept
 * for a peer that first uses such a group later. The oldest notes make room for new ones. Any thread may call.
 */
final class ClosedGroups {
    static final int MAX_GROUPS = 1024;
    static final int MAX_NOTE_BYTES = 256 << 10;

    private final SequencedMap<Long, byte[]> notes = new LinkedHashMap<>();
    private int bytes;

    synchronized void add(long group, byte[] note) {
        if (notes.putIfAbsent(group, note) == null) bytes += note.length;
        while (notes.size() > MAX_GROUPS || bytes > MAX_NOTE_BYTES) {
            bytes -= notes.pollFirstEntry().getValue().length;
        }
    }

    /** The note with which a group was left, or null if the group is not remembered. */
    synchronized byte @Nullable [] note(long group) {
        return notes.get(group);
    }
}
