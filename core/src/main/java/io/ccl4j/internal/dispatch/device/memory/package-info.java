/** An accelerator's memory, events and copies, which tensors use with or without a group. */
@NullMarked
package io.ccl4j.internal.dispatch.device.memory;

import org.jspecify.annotations.NullMarked;
