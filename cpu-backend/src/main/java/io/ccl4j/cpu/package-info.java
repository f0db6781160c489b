/**
 * The collective algorithms of the cpu backend, written over {@link io.ccl4j.spi.HostLinks}. {@code CpuCommunicator}
 * chooses among them by the size of the message and the number of ranks.
 */
package io.ccl4j.cpu;
