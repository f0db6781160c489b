/** Carries out calls for the fake backend, which has no peers. */
@NullMarked
package io.ccl4j.internal.dispatch.fake;

import org.jspecify.annotations.NullMarked;
