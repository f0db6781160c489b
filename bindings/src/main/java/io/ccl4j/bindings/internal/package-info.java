/** What ccl4j's own modules need of the bindings, beyond their API. */
package io.ccl4j.bindings.internal;
