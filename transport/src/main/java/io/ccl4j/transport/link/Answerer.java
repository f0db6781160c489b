package io.ccl4j.transport.link;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Takes one incoming connection: checks the caller, then hands its frames to the link. */
@SuppressWarnings("FutureReturnValueIgnored") // a failed write closes the channel, which is watched
final class Answerer extends ByteToMessageDecoder {
    private final Endpoint endpoint;
    private @Nullable Link link;
    private @Nullable String fault;

    Answerer(Endpoint endpoint) {
        this.endpoint = endpoint;
    }

    @Override
    protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> unused) {
        if (fault != null) {
            in.skipBytes(in.readableBytes());
        } else if (link == null) {
            if (in.readableBytes() >= Hello.BYTES) greet(context, Hello.read(in));
        } else if (in.readableBytes() >= Frame.BYTES) {
            MemorySegment bytes = MemorySegment.ofBuffer(in.nioBuffer());
            Frame frame = Frame.read(bytes, 0);
            if (bytes.byteSize() < Frame.BYTES + frame.length()) return;
            in.skipBytes(Frame.BYTES + frame.length());
            link.onSocketFrame(frame, bytes, Frame.BYTES);
        }
    }

    private void greet(ChannelHandlerContext context, Hello hello) {
        if (!endpoint.expects(hello)) throw new ProtocolViolation("a greeting for another job");
        Path folder = endpoint.ringFolder();
        UUID name = hello.ring();
        RingFile file = folder == null || name == null ? null : RingFile.open(folder, name);
        Link caller = endpoint.link(hello.from());
        if (!caller.onCall(file)) throw new ProtocolViolation("a second greeting");
        link = caller;
        context.writeAndFlush(context.alloc().buffer(1).writeByte(file == null ? Hello.USE_SOCKET : Hello.USE_RING));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (fault == null) fault = Endpoint.describe(cause);
        context.close();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) throws Exception {
        super.channelInactive(context);
        if (link != null) link.onHangUp(fault == null ? Endpoint.HUNG_UP : fault);
    }
}
