/** The {@code ccl4j} command, which parses its arguments, starts the ranks as processes and watches over them. */
package io.ccl4j.cli;
