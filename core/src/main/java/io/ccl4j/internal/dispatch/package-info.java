/** What a group asks of a family of backends. Each family has a package below this one. */
@NullMarked
package io.ccl4j.internal.dispatch;

import org.jspecify.annotations.NullMarked;
