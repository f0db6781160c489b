package io.ccl4j.transport.store;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.ccl4j.transport.NettySetup;
import io.ccl4j.transport.Shortages;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One socket to a store, used by one thread at a time. Replies carry no framing, so after any exception it is out of
 * step and must be closed. A read throws {@link EOFException} once the socket has closed.
 */
@SuppressWarnings("FutureReturnValueIgnored") // a failure closes the channel, which the next read reports
final class Connection implements AutoCloseable {
    /** The most that a server may send ahead of the reader, and the longest value: more than our server holds. */
    private static final int MAX_REPLY = 256 << 20;

    /** How often a thread that waits for a reply checks whether the server, if it is in this process, can accept. */
    private static final Duration SHORTAGE_CHECK = Duration.ofMillis(500);

    private final Channel channel;
    private final String store;

    private final PacketQueue packets;

    private ByteBuffer packet = ByteBuffer.allocate(0);

    private Connection(Channel channel, String store, PacketQueue packets) {
        this.channel = channel;
        this.store = store;
        this.packets = packets;
    }

    /**
     * Makes one attempt to connect and shake hands.
     *
     * @param store the server's name for error messages
     */
    static Connection open(EventLoop loop, InetSocketAddress address, String store, Deadline deadline)
            throws IOException, InterruptedException {
        var packets = new PacketQueue();
        ChannelFuture connecting = new Bootstrap()
                .group(loop)
                .channel(NioSocketChannel.class)
                .disableResolver()
                .option(ChannelOption.ALLOCATOR, NettySetup.heapAllocator())
                .option(ChannelOption.TCP_NODELAY, true)
                .option(ChannelOption.SO_KEEPALIVE, true)
                .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 0)
                .handler(packets)
                .connect(address);
        var connection = new Connection(connecting.channel(), store, packets);
        try {
            if (!connecting.await(deadline.nanosLeft(), NANOSECONDS))
                throw deadline.expired("a connection to " + store);
            if (!connecting.isSuccess())
                throw ShortageException.orPlain("cannot connect to " + store, connecting.cause());
            connection.handshake(deadline);
            return connection;
        } catch (IOException | InterruptedException e) {
            connection.close();
            throw e;
        }
    }

    private void handshake(Deadline deadline) throws IOException, InterruptedException {
        byte[] nonce = Field.int32(ThreadLocalRandom.current().nextInt());
        send(Command.of(Opcode.VALIDATE, Field.int32(Opcode.MAGIC)), Command.echo(nonce));
        boolean echoed = readLong(deadline) == nonce.length && Arrays.equals(read(nonce.length, deadline), nonce);
        if (!echoed) throw garbled("it did not echo a value");
    }

    InetAddress localAddress() {
        return ((InetSocketAddress) channel.localAddress()).getAddress();
    }

    /** Sends the requests in one write. PyTorch's server drops a client whose VALIDATE arrives in pieces. */
    void send(Command... requests) {
        byte[][] encoded = Arrays.stream(requests).map(Command::encode).toArray(byte[][]::new);
        channel.writeAndFlush(Unpooled.wrappedBuffer(encoded)).addListener(ChannelFutureListener.CLOSE_ON_FAILURE);
    }

    /** Waits for a reply to begin, and consumes none of it. Returns false if the time ran out first. */
    boolean awaitReply(Deadline deadline) throws IOException, InterruptedException {
        if (packet.hasRemaining()) return true;
        byte[] next;
        while ((next = packets.next(deadline.atMost(SHORTAGE_CHECK))) == null) {
            requireServerAccepting();
            if (deadline.nanosLeft() == 0) return false;
        }
        if (next.length == 0) {
            Throwable shortage = packets.shortage;
            if (shortage != null) throw new ShortageException("cannot read from " + store, shortage);
            throw new EOFException("lost the connection to " + store);
        }
        packet = ByteBuffer.wrap(next);
        return true;
    }

    private void requireServerAccepting() throws ShortageException {
        if (channel.localAddress() instanceof InetSocketAddress client
                && channel.remoteAddress() instanceof InetSocketAddress server) {
            Throwable shortage = LocalServers.shortage(client, server);
            if (shortage != null) throw new ShortageException(store + " cannot accept connections", shortage);
        }
    }

    boolean readReady(Deadline deadline) throws IOException, InterruptedException {
        byte status = read(1, deadline)[0];
        if (status != Opcode.READY && status != Opcode.NOT_READY) throw garbled("it sent status " + status);
        return status == Opcode.READY;
    }

    long readLong(Deadline deadline) throws IOException, InterruptedException {
        return Field.toLong(read(Long.BYTES, deadline));
    }

    byte[] readValue(Deadline deadline) throws IOException, InterruptedException {
        long length = readLong(deadline);
        if (length < 0 || length > MAX_REPLY) throw garbled("it sent length " + Long.toUnsignedString(length));
        return read((int) length, deadline);
    }

    /** The result grows as bytes arrive, so a false length costs no memory. */
    byte[] read(int length, Deadline deadline) throws IOException, InterruptedException {
        var bytes = new ByteArrayOutputStream();
        while (bytes.size() < length) {
            if (!awaitReply(deadline)) throw deadline.expired("a reply from " + store);
            int count = Math.min(length - bytes.size(), packet.remaining());
            bytes.write(packet.array(), packet.position(), count);
            packet.position(packet.position() + count);
        }
        return bytes.toByteArray();
    }

    private IOException garbled(String evidence) {
        return new IOException(store + " does not speak the TCPStore protocol: " + evidence);
    }

    @Override
    public void close() {
        if (channel.isOpen()) channel.close();
    }

    private static final class PacketQueue extends SimpleChannelInboundHandler<ByteBuf> {
        /** Packets as they arrived. An empty one marks the end of the stream. */
        private final BlockingQueue<byte[]> packets = new LinkedBlockingQueue<>();

        private final AtomicLong unread = new AtomicLong();

        /** Set if the connection was closed because this process lacked memory. */
        private volatile @Nullable Throwable shortage;

        byte @Nullable [] next(Deadline deadline) throws InterruptedException {
            byte[] next = packets.poll(deadline.nanosLeft(), NANOSECONDS);
            if (next != null) unread.addAndGet(-next.length - Quota.OVERHEAD);
            return next;
        }

        @Override
        protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
            if (!bytes.isReadable()) return;
            packets.add(ByteBufUtil.getBytes(bytes));
            if (unread.addAndGet(bytes.readableBytes() + Quota.OVERHEAD) > MAX_REPLY) context.close();
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            packets.add(new byte[0]);
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            if (Shortages.reason(cause) != null) shortage = cause;
            context.close();
        }
    }
}
