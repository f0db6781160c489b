package io.ccl4j;

/**
 * What is known of a message apart from its values.
 *
 * @param source the rank that has sent it
 * @param numel how many elements it has
 */
public record Envelope(int source, int tag, DType dtype, long numel) {}
