/**
 * Finds and loads the vendors' libraries. Call {@link io.ccl4j.bindings.Cann#load} or {@link
 * io.ccl4j.bindings.Nvidia#load} before any function of the generated classes.
 */
package io.ccl4j.bindings;
