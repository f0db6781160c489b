/**
 * Carries out calls on an accelerator: agree with the peers, launch in order, and give the vendor's resources back.
 */
@NullMarked
package io.ccl4j.internal.dispatch.device;

import org.jspecify.annotations.NullMarked;
