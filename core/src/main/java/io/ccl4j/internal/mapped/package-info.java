/**
 * Host memory that the other ranks of a host can map, so that they copy or fold a tensor where it lies.
 *
 * <p>Each process has one sparse System V segment, its {@code MappedHeap}, which a peer attaches once. Such a segment
 * does not count against the size of {@code /dev/shm}, has no name, and ends with the last process that has it.
 */
@NullMarked
package io.ccl4j.internal.mapped;

import org.jspecify.annotations.NullMarked;
