/**
 * A key-value store that speaks the protocol of PyTorch's TCPStore, through which the ranks of a job find each other.
 *
 * <p>{@link io.ccl4j.transport.store.StoreServer} runs on one event loop. A {@code CommandDecoder} and a
 * {@code Session} for each client apply its commands to one {@code Table}, within a {@code Quota}.
 * {@link io.ccl4j.transport.store.StoreClient} blocks its caller, and takes a {@code Connection} from a pool for each
 * exchange.
 */
package io.ccl4j.transport.store;
