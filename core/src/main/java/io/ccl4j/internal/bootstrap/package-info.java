/** How the ranks of a job meet through the store, and learn each other's addresses. */
@NullMarked
package io.ccl4j.internal.bootstrap;

import org.jspecify.annotations.NullMarked;
