/**
 * Gloo's TCP protocol and its collectives, as PyTorch runs them.
 *
 * <p>Every pair of ranks has one connection. A sender announces each message, the receiver answers when it has a buffer,
 * and only then does the payload travel. Messages pair off in order, for each peer and {@linkplain Slots slot}.
 *
 * <p>Gloo compares nothing: it leaves the rest of a long buffer as it was, and aborts the process whose buffer is short.
 * Both notices carry a length, though. So this rank answers a send only once it has seen that send's length, and writes
 * a payload only once it has seen the length of its receive.
 */
@NullMarked
package io.ccl4j.torch.gloo;

import org.jspecify.annotations.NullMarked;
