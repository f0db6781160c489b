package io.ccl4j.transport.link;

import io.ccl4j.transport.link.Hello.Role;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.lang.System.Logger.Level;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Takes one incoming connection: checks the caller, then hands the connection to the link. Until then no link is touched. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which is watched
final class Answerer extends ByteToMessageDecoder {
    private final Endpoint endpoint;
    private final UUID challenge = UUID.randomUUID();
    private @Nullable Hello hello;
    private @Nullable Link link;
    private @Nullable String fault;

    Answerer(Endpoint endpoint) {
        this.endpoint = endpoint;
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> unused) {
        if (fault != null || (link == null && !context.channel().isActive())) {
            in.skipBytes(in.readableBytes());
        } else if (hello == null) {
            if (in.readableBytes() >= Hello.PREAMBLE_BYTES) greet(context, in);
        } else if (link == null && in.readableBytes() >= Hello.PROOF_BYTES) {
            admit(context, hello, in);
        }
    }

    private void greet(ChannelHandlerContext context, ByteBuf in) {
        int version = Hello.version(in);
        if (version != Endpoint.VERSION) {
            context.writeAndFlush(Hello.preamble());
            throw Hello.otherVersion(version);
        }
        if (in.readableBytes() < Hello.BYTES) return;
        hello = Hello.read(in);
        context.writeAndFlush(Hello.challenge(challenge));
    }

    private void admit(ChannelHandlerContext context, Hello caller, ByteBuf in) {
        byte proposed = in.readByte();
        if (!endpoint.expects(caller)) throw refuse(context, Hello.UNEXPECTED, "a greeting for another job");
        if (!caller.isProved(endpoint.secret(), Role.CALLER, challenge, proposed, in)) {
            throw refuse(context, Hello.WRONG_SECRET, "no proof of the secret");
        }
        Path folder = endpoint.ringFolder();
        RingFile file = folder == null || proposed != Hello.USE_RING ? null : RingFile.open(folder, caller.nonce());
        Link theirs = endpoint.link(caller.from());
        if (!theirs.onCall(file, context::close)) throw refuse(context, Hello.UNEXPECTED, "a second greeting");
        link = theirs;
        endpoint.doorstep().leave(context.channel());
        byte route = file == null ? Hello.USE_SOCKET : Hello.USE_RING;
        context.writeAndFlush(caller.proof(endpoint.secret(), Role.ANSWERER, challenge, route));
        var wire = (Wire) context.channel();
        var reader = new SocketReader(wire, in);
        wire.leaveReadingTo(() -> {
            theirs.onReadable();
            reader.standBackIfPolled();
        });
        theirs.readFrom(reader);
    }

    private static ProtocolViolation refuse(ChannelHandlerContext context, byte why, String what) {
        context.writeAndFlush(Hello.refusal(why));
        return new ProtocolViolation(what);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (fault != null) return;
        fault = Endpoint.describe(cause);
        Endpoint.LOG.log(Level.DEBUG, "Dropped {0}: {1}", context.channel().remoteAddress(), fault);
        context.close();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) throws Exception {
        super.channelInactive(context);
        Path folder = endpoint.ringFolder();
        if (link != null) link.onHangUp(fault == null ? Endpoint.HUNG_UP : fault);
        else if (folder != null && hello != null && endpoint.expects(hello)) RingFile.remove(folder, hello.nonce());
    }
}
