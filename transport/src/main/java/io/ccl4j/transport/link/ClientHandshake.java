package io.ccl4j.transport.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.transport.link.Hello.Role;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The handshake of one outgoing connection: sends the {@link Hello}, checks the peer's proof, and tells the connector
 * the outcome. After the handshake the peer writes nothing here, except a report of why it is ending the link.
 */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which is watched
final class ClientHandshake extends ByteToMessageDecoder {
    private static final int MAX_REPORT_BYTES = 1024;

    private final Endpoint endpoint;
    private final Connector connector;
    private final Hello hello;
    private @Nullable UUID challenge;
    private @Nullable RingFile proposed;
    private boolean authenticated;
    private @Nullable String fault;

    ClientHandshake(Endpoint endpoint, int peer, Connector connector) {
        this.endpoint = endpoint;
        this.connector = connector;
        this.hello = new Hello(endpoint.job(), endpoint.rank(), peer, UUID.randomUUID());
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        context.writeAndFlush(hello.encode());
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> unused) {
        if (fault != null) {
            in.skipBytes(in.readableBytes());
        } else if (authenticated) {
            if (in.readableBytes() > MAX_REPORT_BYTES) throw new ProtocolViolation("bytes in the wrong direction");
        } else if (challenge == null) {
            if (in.readableBytes() >= Hello.PREAMBLE_BYTES) prove(context, in);
        } else if (in.readableBytes() >= Hello.PROOF_BYTES) {
            verify(context, challenge, in);
        }
    }

    @Override
    protected void decodeLast(ChannelHandlerContext context, ByteBuf in, List<Object> unused) {
        if (authenticated && fault == null && in.isReadable()) fault = Endpoint.reported(in.toString(UTF_8));
    }

    private void prove(ChannelHandlerContext context, ByteBuf in) {
        int version = Hello.version(in);
        if (version != Endpoint.VERSION) throw Hello.otherVersion(version);
        if (in.readableBytes() < Hello.CHALLENGE_BYTES) return;
        challenge = Hello.readChallenge(in);
        // The ring is made only once the peer has answered, so that its file has a name for just one round trip.
        Path folder = endpoint.ringFolder();
        if (folder != null && endpoint.peer(hello.to()).sameMachine())
            proposed = RingFile.create(folder, hello.nonce());
        byte route = proposed == null ? Hello.USE_SOCKET : Hello.USE_RING;
        context.writeAndFlush(hello.proof(endpoint.secret(), Role.CLIENT, challenge, route));
    }

    private void verify(ChannelHandlerContext context, UUID asked, ByteBuf in) {
        byte route = in.readByte();
        if (route == Hello.UNEXPECTED) {
            throw new ProtocolViolation("a refusal: it has given up this link, or another job now has its port");
        }
        if (route == Hello.WRONG_SECRET) throw new ProtocolViolation("a refusal: the ranks disagree on CCL4J_SECRET");
        if (!hello.isProved(endpoint.secret(), Role.SERVER, asked, route, in)) {
            throw new ProtocolViolation("no proof of CCL4J_SECRET");
        }
        authenticated = true;
        if (route != Hello.USE_RING) withdrawRing();
        RingFile file = proposed;
        proposed = null;
        connector.onAuthenticated((LinkChannel) context.channel(), file);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        ProtocolViolation violation = ProtocolViolation.in(cause);
        if (violation != null) {
            if (fault == null) fault = violation.reason();
        } else if (Keepalive.isSilence(cause)) {
            fault = endpoint.liveness.onSilence(hello.to());
        } else if (!(cause instanceof IOException) || LocalFailures.isShortage(cause)) {
            fault = Endpoint.HUNG_UP;
            connector.abort(cause);
        }
        context.close();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) throws Exception {
        super.channelInactive(context);
        withdrawRing();
        if (fault != null) connector.onClosed(fault);
        else if (authenticated) connector.onClosed(Endpoint.HUNG_UP);
        else connector.onHandshakeInterrupted();
    }

    private void withdrawRing() {
        if (proposed != null) proposed.close();
        proposed = null;
    }
}
