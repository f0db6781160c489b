/**
 * The collective algorithms of the cpu backend, written over {@link io.ccl4j.spi.HostLinks}. {@code CpuCommunicator}
 * chooses among them by the size of the message, the number of ranks and the way they are spread over hosts.
 */
package io.ccl4j.cpu;
