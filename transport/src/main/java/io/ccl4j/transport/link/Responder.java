package io.ccl4j.transport.link;

/**
 * Answers the questions that the members of a group ask this rank.
 *
 * <p>It runs under a link's lock, on the event loop or on any thread that reads the link. So it must be quick, and must
 * not call the links. It may take a lock of its own, provided that no holder of that lock calls the links.
 */
@FunctionalInterface
public interface Responder {
    /**
     * Returns the answer, which is 0 or more.
     *
     * @param member the asker's rank in the group, or -1 when this rank's own links ask for {@link LinkGroup#PROGRESS}
     */
    long answer(int member, long question);
}
