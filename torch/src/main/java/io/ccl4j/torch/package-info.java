/** The protocols that {@code CCL4J_PROTOCOL} chooses among, and how they name their groups. */
@NullMarked
package io.ccl4j.torch;

import org.jspecify.annotations.NullMarked;
