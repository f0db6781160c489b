/**
 * Groups whose ranks have different backends. The ranks of one backend are an <em>island</em>, and talk through an
 * ordinary group of their own, which users do not see. Data between islands crosses the host links.
 */
@NullMarked
package io.ccl4j.internal.dispatch.mixed;

import org.jspecify.annotations.NullMarked;
