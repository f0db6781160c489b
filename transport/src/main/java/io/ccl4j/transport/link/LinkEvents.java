package io.ccl4j.transport.link;

import io.ccl4j.transport.link.Frame.Kind;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What happens to a link's two connections, as the endpoint and its event loop report it. Each step takes the link's lock. */
final class LinkEvents {
    private final Link link;
    private final Inbound inbound;
    private final Sender sender;
    private final ControlQueue controls;
    private final Fastboxes fastboxes;
    private @Nullable RingFile outboundRing;

    /** Set when the outgoing connection has ended but the incoming one has not. */
    private @Nullable Failure unreachable;

    LinkEvents(Link link, Inbound inbound, Sender sender, ControlQueue controls, Fastboxes fastboxes) {
        this.link = link;
        this.inbound = inbound;
        this.sender = sender;
        this.controls = controls;
        this.fastboxes = fastboxes;
    }

    /** The outgoing connection has finished its handshake. With a {@code ring}, messages go through that. */
    void onConnected(SocketWriter socket, @Nullable RingFile ring) {
        link.locked(() -> {
            if (link.hasEnded()) {
                if (ring != null) ring.close();
                return;
            }
            outboundRing = ring;
            if (ring != null) fastboxes.useOutbound(ring.memory());
            controls.use(socket);
            sender.use(ring == null ? socket : new Ring.Writer(ring.memory(), controls::wakePeer));
        });
    }

    /**
     * The peer has connected and proved itself. Returns false if it has connected before, or the link has ended.
     *
     * @param hangUp closes the incoming connection, after sending the peer a report if there is one
     */
    boolean onAccepted(@Nullable RingFile ring, Consumer<@Nullable String> hangUp) {
        return link.query(false, () -> {
            boolean wanted = !link.hasEnded() && !inbound.wasAccepted();
            if (wanted) inbound.accept(ring, hangUp);
            else if (ring != null) ring.close();
            if (wanted && ring != null) fastboxes.useInbound(ring.memory());
            return wanted;
        });
    }

    /** Takes over the reading of the connection that has just been accepted. */
    void readFrom(SocketReader reader) {
        link.locked(() -> {
            if (!link.hasEnded()) inbound.use(reader);
            else reader.close();
            inbound.readSocket(1);
        });
    }

    void onReadable() {
        link.locked(() -> inbound.readSocket(Link.TURN));
    }

    /** The outgoing socket has room again. */
    void onWritable() {
        link.locked(() -> {});
    }

    /** The incoming connection has ended, and with it the link. What the peer had written still arrives. */
    void onInboundClosed(String reason) {
        link.locked(() -> link.endAfterRing(reason));
    }

    /** The outgoing connection has ended. Returns true if the incoming one is open, and may have more to deliver. */
    boolean onOutboundClosed(String reason) {
        link.locked(() -> {
            if (!inbound.wasAccepted()) link.end(new Failure.Lost(reason), null);
        });
        return !link.hasEnded();
    }

    /** The outgoing connection ended some time ago, and the incoming one has not followed. */
    void onUnreachable(String reason) {
        link.locked(() -> {
            var why = new Failure.Lost(reason);
            unreachable = why;
            sender.fail(null, why);
        });
    }

    /** The peer has gone, though its connections may be open. What it had written still arrives. */
    void onLost(String reason) {
        link.locked(() -> {
            inbound.readSocket(Integer.MAX_VALUE);
            link.endAfterRing(reason);
        });
    }

    boolean wasAccepted() {
        return link.query(false, inbound::wasAccepted);
    }

    void connectIfAccepted() {
        link.locked(() -> {
            if (!link.hasEnded() && inbound.wasAccepted()) link.connect();
        });
    }

    /** Passes on the news to a peer that either rank has connected to. */
    void tellOfDeath(int rank, long process) {
        link.locked(() -> {
            if (link.hasBegunToConnect() || inbound.wasAccepted())
                controls.offer(Frame.of(Kind.DEATH, 0, rank, 0, process));
        });
    }

    /** Ends the link because of a failure in this process. */
    void abort(Throwable cause) {
        link.locked(() -> link.end(cause));
    }

    /** This process cannot accept connections. That ends a link that is in use and still waits for the peer's. */
    void onAcceptFailure(Throwable cause) {
        link.locked(() -> {
            if (link.hasBegunToConnect() && !inbound.wasAccepted()) link.end(LocalFailures.of(cause));
        });
    }

    // The link calls these under its lock.

    /** Why nothing more can be sent, although the link has not ended, or null. */
    @Nullable
    Failure unreachable() {
        return unreachable;
    }

    void unmapOutbound() {
        if (outboundRing != null) outboundRing.close();
    }
}
