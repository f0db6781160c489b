/**
 * The entry points of the conformance suite: {@link io.ccl4j.conformance.BackendConformance} for JUnit, and
 * {@link io.ccl4j.conformance.RankMain} for a launcher.
 */
package io.ccl4j.conformance;
