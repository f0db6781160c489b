package io.ccl4j.transport.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.transport.EventLoops;
import io.ccl4j.transport.Log;
import io.ccl4j.transport.link.Hello.Role;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The handshake of one incoming connection: checks the client's proof, and then hands the connection to the link. No
 * link is touched before that.
 */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which is watched
final class ServerHandshake extends ByteToMessageDecoder {
    private final Endpoint endpoint;
    private final UUID challenge = UUID.randomUUID();
    private @Nullable Hello hello;
    private @Nullable Link link;
    private @Nullable String fault;

    ServerHandshake(Endpoint endpoint) {
        this.endpoint = endpoint;
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> unused) {
        if (fault != null || (link == null && !context.channel().isActive())) {
            in.skipBytes(in.readableBytes());
        } else if (hello == null) {
            if (in.readableBytes() >= Hello.PREAMBLE_BYTES) challenge(context, in);
        } else if (link == null && in.readableBytes() >= Hello.PROOF_BYTES) {
            authenticate(context, hello, in);
        }
    }

    private void challenge(ChannelHandlerContext context, ByteBuf in) {
        int version = Hello.version(in);
        if (version != Endpoint.VERSION) {
            context.writeAndFlush(Hello.preamble());
            throw Hello.otherVersion(version);
        }
        if (in.readableBytes() < Hello.BYTES) return;
        hello = Hello.read(in);
        context.writeAndFlush(Hello.challenge(challenge));
    }

    private void authenticate(ChannelHandlerContext context, Hello client, ByteBuf in) {
        byte proposed = in.readByte();
        if (!endpoint.expects(client)) throw refuse(context, Hello.UNEXPECTED, "a handshake for another job");
        if (!client.isProved(endpoint.secret(), Role.CLIENT, challenge, proposed, in)) {
            throw refuse(context, Hello.WRONG_SECRET, "no proof of the secret");
        }
        Link theirs = endpoint.link(client.from());
        String failure = theirs.localFailure();
        if (failure != null) {
            // A client believes a report only after the handshake.
            context.writeAndFlush(client.proof(endpoint.secret(), Role.SERVER, challenge, Hello.USE_SOCKET));
            fault = failure;
            hangUp(context, failure);
            return;
        }
        Path folder = endpoint.ringFolder();
        RingFile file = folder == null || proposed != Hello.USE_RING ? null : RingFile.open(folder, client.nonce());
        if (!theirs.events.onAccepted(file, report -> hangUp(context, report)))
            throw refuse(context, Hello.UNEXPECTED, "a second handshake");
        link = theirs;
        endpoint.handshakes().remove(context.channel());
        byte route = file == null ? Hello.USE_SOCKET : Hello.USE_RING;
        context.writeAndFlush(client.proof(endpoint.secret(), Role.SERVER, challenge, route));
        var channel = (LinkChannel) context.channel();
        if (file == null) channel.carryData();
        var reader = new SocketReader(channel, in);
        channel.delegateReading(() -> {
            theirs.events.onReadable();
            reader.watchUnlessPolled();
        });
        theirs.events.readFrom(reader);
        endpoint.liveness.callBack(client.from());
    }

    /** Any thread may call. The report reaches a peer that this rank has been unable to connect to. */
    private static void hangUp(ChannelHandlerContext context, @Nullable String report) {
        EventLoops.execute(context.channel().eventLoop(), () -> {
            try {
                if (report != null) context.writeAndFlush(Unpooled.wrappedBuffer(report.getBytes(UTF_8)));
            } finally {
                context.close();
            }
        });
    }

    private static ProtocolViolation refuse(ChannelHandlerContext context, byte why, String what) {
        context.writeAndFlush(Hello.refusal(why));
        return new ProtocolViolation(what);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (fault != null) return;
        ProtocolViolation violation = ProtocolViolation.in(cause);
        fault = violation == null ? Endpoint.HUNG_UP : violation.reason();
        boolean shortage = LocalFailures.isShortage(cause);
        if (link != null && (shortage || (violation == null && !(cause instanceof IOException))))
            link.events.abort(cause);
        else if (shortage) endpoint.onAcceptFailure(cause);
        Log.log(Level.DEBUG, "Dropped {0}: {1}", context.channel().remoteAddress(), cause);
        context.close();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) throws Exception {
        super.channelInactive(context);
        Path folder = endpoint.ringFolder();
        if (link != null) link.events.onInboundClosed(fault == null ? Endpoint.HUNG_UP : fault);
        else if (folder != null && hello != null && endpoint.expects(hello)) RingFile.remove(folder, hello.nonce());
    }
}
