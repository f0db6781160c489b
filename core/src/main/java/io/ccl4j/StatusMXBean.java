package io.ccl4j;

import java.util.List;

/**
 * What the ranks of this process are doing. It is registered with the platform's MBean server as {@link #NAME} while a
 * group is open, within a moment of that server's start. ccl4j never starts the server, and opens no port for it.
 *
 * <p>Reading an attribute may take a second, since the peers of a waiting collective are asked how far they have come.
 * Only ccl4j implements this interface, which may gain methods.
 */
public interface StatusMXBean {
    String NAME = "io.ccl4j:type=Status";

    /**
     * An open group.
     *
     * @param failure the message of its first failure, or empty
     * @param unfinished oldest first
     * @param silent the ranks that were asked and gave no answer, as one that is frozen or cut off does
     */
    record GroupStatus(
            String name,
            int rank,
            int size,
            String backend,
            String failure,
            List<OperationStatus> unfinished,
            List<Integer> silent) {}

    /**
     * An operation that has not ended. The first three components are as in {@link OperationRecord}.
     *
     * @param waitingFor the ranks that have not made a collective's call, or else those that it expects data of
     */
    record OperationStatus(
            String operation,
            long sequence,
            long bytes,
            String description,
            long ageMillis,
            List<Integer> waitingFor) {}

    /** The open groups, oldest first. */
    List<GroupStatus> getGroups();

    /** The text that {@code ccl4j status} prints. */
    String getReport();
}
