/** What a test needs to run on the emulated vendor libraries, and to read their log. */
@NullMarked
package io.ccl4j.emulator;

import org.jspecify.annotations.NullMarked;
