package io.ccl4j.transport.link;

/**
 * A member has left a group.
 *
 * @param leastProgress the least that any member had come when it heard so
 */
public record Departure(int member, long leastProgress) {}
