/** The control plane: how a group's ranks compare their calls, exchange small messages and learn who has failed. */
@NullMarked
package io.ccl4j.internal.control;

import org.jspecify.annotations.NullMarked;
