/**
 * What the ranks of {@code ccl4j bench} do: they time operations, check the results and report in the format of
 * nccl-tests.
 */
package io.ccl4j.cli.bench;
