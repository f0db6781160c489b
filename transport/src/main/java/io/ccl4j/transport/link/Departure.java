package io.ccl4j.transport.link;

/**
 * A member has left a group.
 *
 * @param leastProgress the lowest answer to {@link LinkGroup#PROGRESS} that any member had when it heard the news
 */
public record Departure(int member, long leastProgress) {}
