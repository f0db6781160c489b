package io.ccl4j.transport.link;

import io.ccl4j.transport.Doorstep;
import io.ccl4j.transport.EventLoops;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.handler.codec.DecoderException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One rank's place in a job: the socket that it listens on, and its links. */
public final class Endpoint implements AutoCloseable {
    /** Of all that ranks say to each other, at init and on links. */
    public static final int VERSION = 3;

    static final System.Logger LOG = System.getLogger("io.ccl4j.transport");
    static final String HUNG_UP = "it has closed its group, exited or been killed";

    private static final long HANG_UP_SECONDS = 2;
    private static final int GREETING_BYTES = 256;

    /** Where a rank listens, and whether shared memory with it is worth trying. */
    public record Peer(InetSocketAddress address, boolean sameMachine) {}

    private final EventLoopGroup loop;
    private final UUID job;
    private final Secret secret;
    private final Doorstep doorstep = new Doorstep(Doorstep.PATIENCE);
    private final int rank;
    private final int size;
    private final @Nullable Path ringFolder;
    private final Map<Integer, Link> links = new ConcurrentHashMap<>();
    private final AtomicBoolean closed = new AtomicBoolean();
    private final Channel listener;
    private final InetSocketAddress address;
    private volatile List<Peer> peers = List.of();

    /**
     * Listens on a free port of {@code host}.
     *
     * @param ringFolder where shared memory is made, or null for TCP alone
     */
    public Endpoint(InetAddress host, UUID job, Secret secret, int rank, int size, @Nullable Path ringFolder)
            throws IOException {
        this.job = job;
        this.secret = secret;
        this.rank = rank;
        this.size = size;
        this.ringFolder = ringFolder;
        if (ringFolder != null) RingFile.sweep(ringFolder);
        loop = EventLoops.start("ccl4j-links-" + rank);
        var bound = new ServerBootstrap()
                .group(loop)
                .channelFactory((ChannelFactory<Wire.Listener>) Wire.Listener::new)
                .childOption(ChannelOption.RECVBUF_ALLOCATOR, new FixedRecvByteBufAllocator(GREETING_BYTES))
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        doorstep.arrive(channel);
                        channel.pipeline().addLast(new Answerer(Endpoint.this));
                    }
                })
                .bind(host, 0)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            EventLoops.stop(loop);
            throw new IOException(
                    "cannot listen on " + host.getHostAddress() + ": "
                            + bound.cause().getMessage(),
                    bound.cause());
        }
        listener = bound.channel();
        address = (InetSocketAddress) listener.localAddress();
    }

    static String describe(Throwable fault) {
        Throwable cause = fault instanceof DecoderException && fault.getCause() != null ? fault.getCause() : fault;
        return cause instanceof IOException ? HUNG_UP : String.valueOf(cause.getMessage());
    }

    public InetSocketAddress address() {
        return address;
    }

    /** Says where every rank listens, in rank order. It comes before any group is opened. */
    public void introduce(List<Peer> everyone) {
        peers = List.copyOf(everyone);
    }

    /** Opens a group of the given ranks. Every member uses the same id, and no other group ever does. */
    public LinkGroup open(long id, int[] members, Responder responder) {
        return open(id, members, responder, () -> {});
    }

    /** Opens a group only to learn when one peer leaves it or the job. {@code onDeparture} runs once, on the event loop. */
    public LinkGroup watch(long id, int peer, Runnable onDeparture) {
        return open(id, new int[] {Math.min(rank, peer), Math.max(rank, peer)}, (_, _) -> 0, onDeparture);
    }

    private LinkGroup open(long id, int[] members, Responder responder, Runnable onDeparture) {
        var mailboxes = new @Nullable Mailbox[members.length];
        var roster = new Roster(mailboxes, responder, loop, onDeparture);
        for (int i = 0; i < members.length; i++) {
            if (members[i] != rank) mailboxes[i] = link(members[i]).open(id, roster, i);
        }
        return new LinkGroup(mailboxes, roster);
    }

    /** Hangs up on every peer, within a bound. Groups are to be left first. */
    @Override
    public void close() {
        if (!closed.compareAndSet(false, true)) return;
        var hangUps = links.values().stream().map(link -> link.dialer.close()).toArray(CompletableFuture<?>[]::new);
        CompletableFuture.allOf(hangUps)
                .completeOnTimeout(null, HANG_UP_SECONDS, TimeUnit.SECONDS)
                .join();
        listener.close().awaitUninterruptibly(HANG_UP_SECONDS, TimeUnit.SECONDS);
        links.values().forEach(Link::close);
        EventLoops.stop(loop);
        // Again, for a peer that called while the loop was stopping.
        links.values().forEach(Link::close);
    }

    boolean expects(Hello hello) {
        return hello.job().equals(job)
                && hello.to() == rank
                && hello.from() != rank
                && hello.from() >= 0
                && hello.from() < size;
    }

    Link link(int peer) {
        return links.computeIfAbsent(peer, _ -> new Link(this, peer));
    }

    Peer peer(int peer) {
        return peers.get(peer);
    }

    EventLoopGroup loop() {
        return loop;
    }

    UUID job() {
        return job;
    }

    Secret secret() {
        return secret;
    }

    Doorstep doorstep() {
        return doorstep;
    }

    int rank() {
        return rank;
    }

    @Nullable
    Path ringFolder() {
        return ringFolder;
    }
}
