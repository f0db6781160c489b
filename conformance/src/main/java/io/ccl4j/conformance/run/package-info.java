/** Runs the selected cases on ranks that are threads or processes, and reports their results. */
package io.ccl4j.conformance.run;
