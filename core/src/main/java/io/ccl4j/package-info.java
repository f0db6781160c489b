/**
 * Moves tensors between JVM processes. Start at {@link io.ccl4j.ProcessGroup}.
 *
 * <p>A bad argument gives an {@link IllegalArgumentException} before anything is sent, and use after close an {@link
 * IllegalStateException}. Every other failure is a {@link io.ccl4j.CclException}.
 */
@NullMarked
package io.ccl4j;

import org.jspecify.annotations.NullMarked;
