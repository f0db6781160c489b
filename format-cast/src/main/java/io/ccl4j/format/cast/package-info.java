/**
 * Describes a format cast as strided copies, and runs such copies on host memory. This package is exported to core
 * alone.
 */
package io.ccl4j.format.cast;
