/**
 * Tagged messages between the ranks of a job.
 *
 * <p>An {@link io.ccl4j.transport.link.Endpoint} has one link per peer, made on first use. A link is two one-way lanes,
 * each dialled by its writer, so two ranks that dial at once have no race to settle. A lane is a TCP connection; where
 * both ends can map one file, its frames go through a shared-memory ring instead, and the connection only tells when the
 * writer has left. Whoever waits on a request polls its ring or socket. The endpoint's event loop serves the sockets that nobody polls.
 *
 * <p>A small message is sent at once, against credit that its receiver gives back. Any other is offered first and sent
 * when the receive has been posted. So a receiver buffers a bounded amount, yet matches tags in any order.
 */
package io.ccl4j.transport.link;
