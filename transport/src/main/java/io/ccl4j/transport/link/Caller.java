package io.ccl4j.transport.link;

import io.ccl4j.transport.link.Hello.Role;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** One outgoing connection: greets the peer, checks its proof, and tells the dialer how that went. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which is watched
final class Caller extends ByteToMessageDecoder {
    private final Endpoint endpoint;
    private final Dialer dialer;
    private final Hello hello;
    private @Nullable UUID challenge;
    private @Nullable RingFile proposed;
    private boolean admitted;
    private @Nullable String fault;

    Caller(Endpoint endpoint, int peer, Dialer dialer) {
        this.endpoint = endpoint;
        this.dialer = dialer;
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
        } else if (admitted) {
            throw new ProtocolViolation("bytes against the lane's direction");
        } else if (challenge == null) {
            if (in.readableBytes() >= Hello.PREAMBLE_BYTES) prove(context, in);
        } else if (in.readableBytes() >= Hello.PROOF_BYTES) {
            enter(context, challenge, in);
        }
    }

    private void prove(ChannelHandlerContext context, ByteBuf in) {
        int version = Hello.version(in);
        if (version != Endpoint.VERSION) throw Hello.otherVersion(version);
        if (in.readableBytes() < Hello.CHALLENGE_BYTES) return;
        challenge = Hello.readChallenge(in);
        // Only now, when the peer is seen to be awake, so that the file has a name for one round trip.
        Path folder = endpoint.ringFolder();
        if (folder != null && endpoint.peer(hello.to()).sameMachine())
            proposed = RingFile.create(folder, hello.nonce());
        byte route = proposed == null ? Hello.USE_SOCKET : Hello.USE_RING;
        context.writeAndFlush(hello.proof(endpoint.secret(), Role.CALLER, challenge, route));
    }

    private void enter(ChannelHandlerContext context, UUID asked, ByteBuf in) {
        byte route = in.readByte();
        if (route == Hello.UNEXPECTED) {
            throw new ProtocolViolation("a refusal: it has given up this link, or another job now has its port");
        }
        if (route == Hello.WRONG_SECRET) throw new ProtocolViolation("a refusal: the ranks disagree on CCL4J_SECRET");
        if (!hello.isProved(endpoint.secret(), Role.ANSWERER, asked, route, in)) {
            throw new ProtocolViolation("no proof of CCL4J_SECRET");
        }
        admitted = true;
        if (route != Hello.USE_RING) withdrawRing();
        RingFile file = proposed;
        proposed = null;
        dialer.onAdmitted((Wire) context.channel(), file);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (fault == null && !(cause instanceof IOException)) fault = Endpoint.describe(cause);
        context.close();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) throws Exception {
        super.channelInactive(context);
        withdrawRing();
        if (fault != null) dialer.end(fault);
        else if (admitted) dialer.end(Endpoint.HUNG_UP);
        else dialer.onCutOff();
    }

    private void withdrawRing() {
        if (proposed != null) proposed.close();
        proposed = null;
    }
}
