/** A call in progress: polling, the timeout, the failure of its group, and the record that it leaves. */
@NullMarked
package io.ccl4j.internal.op;

import org.jspecify.annotations.NullMarked;
