/** A group's keys in the store of a PyTorch job. */
@NullMarked
package io.ccl4j.torch.store;

import org.jspecify.annotations.NullMarked;
