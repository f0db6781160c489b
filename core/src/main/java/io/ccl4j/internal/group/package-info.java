/** Puts the other packages together into a group, and makes, splits, shrinks and closes groups. */
@NullMarked
package io.ccl4j.internal.group;

import org.jspecify.annotations.NullMarked;
