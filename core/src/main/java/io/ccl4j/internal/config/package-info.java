/** Reads a job's settings, from options, the environment and launchers, and finds the installed backends. */
@NullMarked
package io.ccl4j.internal.config;

import org.jspecify.annotations.NullMarked;
