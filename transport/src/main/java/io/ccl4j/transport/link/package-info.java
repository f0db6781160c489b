/**
 * Tagged messages between the ranks of a job.
 *
 * <h2>Links</h2>
 *
 * An {@link io.ccl4j.transport.link.Endpoint} has one {@code Link} for each peer, which connects on first use. A link
 * is two one-way TCP connections, each opened by its writer, so two ranks that connect at once have no race to settle.
 * Where both ends can map one file, a direction's messages go through a shared-memory {@code Ring}, and its connection
 * carries only control frames. A thread that waits for a request polls the ring or the socket itself. The endpoint's
 * event loop reads the sockets that no thread polls. One thread polls for all the requests whose owners sleep, and
 * while a link is quiet it leaves the next frame to the event loop too: see {@code Doorbell}.
 *
 * <h2>Flow control</h2>
 *
 * A small message is sent eagerly, against credit that the receiver returns. A large message is offered first, and its
 * body follows once the receive has been posted, as in MPI's rendezvous protocol. A small message that finds no credit
 * is offered too, and its body follows when either the receive or more credit has come. So a receiver buffers a bounded
 * amount, yet matches tags in any order. The event loop cannot watch a ring, so a writer that is stuck asks the peer's
 * event loop to read it: see {@code StallMonitor}.
 *
 * <h2>Matching</h2>
 *
 * Messages are matched at their receiver, by tag. A receive may take any member's message ({@code AnySource}), and a
 * request may be cancelled until it is matched ({@code Retractions}). A message without a body is an offer and nothing
 * more, which is how tensors that travel between accelerators are matched. Whichever of the two comes first waits in a
 * hash table: a receive in {@code PostedReceives}, and a message in {@code UnexpectedMessages}.
 *
 * <h2>Fastboxes</h2>
 *
 * Two ranks that exchange a series of small messages in strict turns need no matching. After some turns such a series
 * moves from the ring to a {@code Fastbox} beside it, if one is free.
 *
 * <h2>Mapped memory</h2>
 *
 * A message in {@link io.ccl4j.transport.link.MappedMemory} is offered together with a loan of that memory, and is then
 * copied once, half by each side: see {@code MappedSends} and {@code MappedReceives}. A receiver that cannot map the
 * memory treats the loan as a plain offer.
 *
 * <h2>Groups</h2>
 *
 * A {@link io.ccl4j.transport.link.LinkGroup} has one {@code Mailbox} on the link to each other member.
 * {@code MailboxTable} describes how ranks learn that a member has left, and why a closed group leaves nothing behind.
 */
package io.ccl4j.transport.link;
