/**
 * What a backend implements. Start at {@link io.ccl4j.spi.Backend}.
 *
 * <p>A backend sees only checked arguments and dense buffers. Formats, views, mismatch checks, timeouts and threads are
 * taken care of before it is called.
 */
@NullMarked
package io.ccl4j.spi;

import org.jspecify.annotations.NullMarked;
