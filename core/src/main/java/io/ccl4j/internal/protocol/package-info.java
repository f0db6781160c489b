/**
 * What a module implements so that this rank can join a job whose other ranks are not ccl4j's. Start at
 * {@link io.ccl4j.internal.protocol.Protocol}.
 *
 * <p>Like a backend, a protocol sees only checked arguments and dense buffers. Views, formats, timeouts, streams and the
 * group's failure are taken care of before it is called. The package is exported to {@code io.ccl4j.torch} alone.
 */
@NullMarked
package io.ccl4j.internal.protocol;

import org.jspecify.annotations.NullMarked;
