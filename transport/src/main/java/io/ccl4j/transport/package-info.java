/**
 * What the store and the links share: event loops, the listening socket, the limits on unfinished handshakes, logging,
 * and the wording of resource shortages.
 */
package io.ccl4j.transport;
