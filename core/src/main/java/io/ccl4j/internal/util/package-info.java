/**
 * Small tools that know nothing of tensors or groups: the one way to wait, the clock, threads, logging and phrases.
 */
@NullMarked
package io.ccl4j.internal.util;

import org.jspecify.annotations.NullMarked;
