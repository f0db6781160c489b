/**
 * Works out inputs and expected results in plain Java, sharing no code with the reductions and format casts under test.
 */
package io.ccl4j.conformance.reference;
