package io.ccl4j.transport.link;

/**
 * A message that has arrived, or has been offered, and that no receive has taken.
 *
 * @param order rises with the time at which this rank read it
 */
public record Arrival(int member, long tag, long size, long signature, long order) {}
