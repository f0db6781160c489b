/** What a running rank tells of itself, to {@code ccl4j status} and through JMX. */
@NullMarked
package io.ccl4j.internal.status;

import org.jspecify.annotations.NullMarked;
