package io.ccl4j.transport.link;

import io.ccl4j.transport.EventLoops;
import io.ccl4j.transport.Listener;
import io.ccl4j.transport.PendingHandshakes;
import io.ccl4j.transport.Shortages;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFactory;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.FixedRecvByteBufAllocator;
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

/** One rank's end of a job's links: the socket that it listens on, its event loop, and a link for each peer. */
public final class Endpoint implements AutoCloseable {
    /** The version of the protocol between ranks, both at init and on links. */
    public static final int VERSION = 8;

    static final String HUNG_UP = "it has closed its group, exited or been killed";

    private static final long HANG_UP_SECONDS = 2;
    private static final int HANDSHAKE_BUFFER_BYTES = 256;

    /**
     * Where a rank listens, and whether shared memory with it is worth trying.
     *
     * @param process its {@link ProcessId#OWN}, or empty
     */
    public record Peer(InetSocketAddress address, boolean sameMachine, String process) {
        public Peer(InetSocketAddress address, boolean sameMachine) {
            this(address, sameMachine, "");
        }
    }

    final Liveness liveness = new Liveness(this);

    private final EventLoop loop;
    private final UUID job;
    private final Secret secret;
    private final PendingHandshakes handshakes = new PendingHandshakes(PendingHandshakes.TIMEOUT);
    private final int rank;
    private final int size;
    private final @Nullable Path ringFolder;
    private final Map<Integer, Link> links = new ConcurrentHashMap<>();
    private final ClosedGroups closedGroups = new ClosedGroups();
    private final AtomicBoolean closed = new AtomicBoolean();
    private final Channel listener;
    private final InetSocketAddress address;
    private volatile List<Peer> peers = List.of();
    private volatile Keepalive keepalive = Keepalive.DEFAULT;
    private volatile @Nullable MappedMemory mappedMemory;

    /**
     * Listens on a free port of {@code host}.
     *
     * @param ringFolder where shared memory is made, or null for TCP alone
     * @throws IOException if it cannot listen. After a shortage, the message names the limit to raise.
     */
    public Endpoint(InetAddress host, UUID job, Secret secret, int rank, int size, @Nullable Path ringFolder)
            throws IOException {
        this.job = job;
        this.secret = secret;
        this.rank = rank;
        this.size = size;
        this.ringFolder = ringFolder;
        loop = EventLoops.start("ccl4j-links-" + rank);
        try {
            prepareForShortage();
            if (ringFolder != null) RingFile.sweep(ringFolder);
            listener = listen(host);
        } catch (IOException | RuntimeException | Error e) {
            EventLoops.stop(loop);
            Throwable cause = e instanceof IOException && e.getCause() != null ? e.getCause() : e;
            throw new IOException(
                    "cannot listen on " + host.getHostAddress() + ": " + Shortages.describe(cause), cause);
        }
        address = (InetSocketAddress) listener.localAddress();
    }

    /** The JDK opens files the first time that it makes a nonce or a MAC, and never recovers if it cannot. */
    private void prepareForShortage() {
        LocalFailures.prepare();
        var _ = secret.sign(UUID.randomUUID().toString(), new byte[0]);
    }

    private Channel listen(InetAddress host) throws IOException {
        ChannelFactory<Listener> sockets =
                () -> new Listener(host, LinkChannel::new, handshakes, this::onAcceptFailure);
        var bound = new ServerBootstrap()
                .group(loop)
                .channelFactory(sockets)
                .childOption(ChannelOption.RECVBUF_ALLOCATOR, new FixedRecvByteBufAllocator(HANDSHAKE_BUFFER_BYTES))
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) throws IOException {
                        handshakes.add(channel);
                        if (channel.remoteAddress() instanceof InetSocketAddress caller
                                && !caller.getAddress().equals(host)) {
                            keepalive.apply((LinkChannel) channel);
                        }
                        channel.pipeline().addLast(new ServerHandshake(Endpoint.this));
                    }
                })
                .bind(host, 0)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) throw new IOException(bound.cause());
        return bound.channel();
    }

    /** The reason for a lost link whose peer has described a failure of its own. */
    static String reported(String report) {
        return "it has ended the link, and reports: " + report;
    }

    public InetSocketAddress address() {
        return address;
    }

    /** Says where every rank listens, in rank order. Call it before opening any group. */
    public void introduce(List<Peer> everyone) {
        peers = List.copyOf(everyone);
        EventLoops.execute(loop, liveness::start);
    }

    /** Sets how long another host may stay silent. Call it before any peer knows this endpoint's address. */
    public void use(Keepalive limit) {
        keepalive = limit;
    }

    /** Lets large messages go straight between this memory and the peers'. Call it before opening any group. */
    public void use(MappedMemory memory) {
        mappedMemory = memory;
    }

    /** What was given to {@link #use}, or null. */
    public @Nullable MappedMemory mappedMemory() {
        return mappedMemory;
    }

    /** Opens a group of the given ranks. Every member uses the same id, and no other group ever does. */
    public LinkGroup open(long id, int[] members, Responder responder) {
        return open(id, members, responder, null);
    }

    /**
     * Opens a group of this rank and one peer, only to learn when the peer leaves that group or the job. The peer must
     * not leave before this rank has opened the group. {@code onDeparture} runs once, on the event loop.
     */
    public LinkGroup watch(long id, int peer, Runnable onDeparture) {
        return open(id, new int[] {Math.min(rank, peer), Math.max(rank, peer)}, (_, _) -> 0, onDeparture);
    }

    private LinkGroup open(long id, int[] members, Responder responder, @Nullable Runnable watcher) {
        var group = new Membership(id, members.length, responder, loop, watcher);
        for (int i = 0; i < members.length; i++) {
            if (members[i] != rank) group.mailboxes[i] = link(members[i]).open(group, i);
        }
        return new LinkGroup(group, closedGroups);
    }

    /** Closes every connection, within a bounded time. Close the groups first, so that the peers get their notes. */
    @Override
    public void close() {
        if (!closed.compareAndSet(false, true)) return;
        var hangUps =
                links.values().stream().map(link -> link.connector.close()).toArray(CompletableFuture<?>[]::new);
        CompletableFuture.allOf(hangUps)
                .completeOnTimeout(null, HANG_UP_SECONDS, TimeUnit.SECONDS)
                .join();
        listener.close().awaitUninterruptibly(HANG_UP_SECONDS, TimeUnit.SECONDS);
        links.values().forEach(Link::close);
        EventLoops.stop(loop);
        // Again, for a peer that connected while the loop was stopping.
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
        Link link = links.computeIfAbsent(peer, _ -> new Link(this, peer));
        if (loop.isShuttingDown()) link.close();
        return link;
    }

    /** This process cannot accept a connection, and does not know which peer is waiting. */
    void onAcceptFailure(Throwable cause) {
        links.values().forEach(link -> link.events.onAcceptFailure(cause));
    }

    ClosedGroups closedGroups() {
        return closedGroups;
    }

    Keepalive keepalive() {
        return keepalive;
    }

    Map<Integer, Link> links() {
        return links;
    }

    List<Peer> peers() {
        return peers;
    }

    Peer peer(int peer) {
        return peers.get(peer);
    }

    EventLoop loop() {
        return loop;
    }

    public UUID job() {
        return job;
    }

    Secret secret() {
        return secret;
    }

    PendingHandshakes handshakes() {
        return handshakes;
    }

    int rank() {
        return rank;
    }

    @Nullable
    Path ringFolder() {
        return ringFolder;
    }
}
