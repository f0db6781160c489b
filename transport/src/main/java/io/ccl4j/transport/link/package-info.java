/**
 * Tagged messages between the ranks of a job.
 *
 * <p>An {@link io.ccl4j.transport.link.Endpoint} has one link per peer, made on first use. A link is two one-way lanes,
 * each dialled by its writer, so two ranks that dial at once have no race to settle. A lane is a TCP connection; where
 * both ends can map one file, its frames go through a shared-memory ring instead, and the connection only tells when the
 * writer has left. Rings are polled by whoever waits on a request. Sockets are served by the endpoint's event loop.
 *
 * <p>A small message is sent at once, against credit that its receiver gives back. Any other is offered first and sent
 * when the receive has been posted. So a receiver buffers a bounded amount, yet matches tags in any order.
 */
package io.ccl4j.transport.link;
