/** A user's call once its arguments are checked and its tensors pinned, in the form that every dispatcher takes. */
@NullMarked
package io.ccl4j.internal.call;

import org.jspecify.annotations.NullMarked;
