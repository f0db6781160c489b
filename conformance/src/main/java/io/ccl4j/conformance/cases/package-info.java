/** The test cases of the conformance suite. Each runs on every rank of a fresh group, and uses only the public API. */
package io.ccl4j.conformance.cases;
