package io.ccl4j.internal.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.bootstrap.StoreAccess.Whereabouts;
import io.ccl4j.internal.config.Options;
import io.ccl4j.transport.link.Endpoint;
import io.ccl4j.transport.store.ShortageException;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Takes one rank from its settings to a listening endpoint and the addresses of all its peers.
 *
 * @param device the device that the settings give this rank, or -1
 * @param isDeviceNamed whether the device is more than a guess from the local rank
 * @param deviceIds what tells apart the devices that this process sees, if the backend knows
 * @param deadline by {@link System#nanoTime()}
 */
public record Bootstrap(
        Options options, int rank, int size, int device, boolean isDeviceNamed, List<String> deviceIds, long deadline) {
    private static final Path SHARED_MEMORY = Path.of("/dev/shm");

    /**
     * A rank that has met the others.
     *
     * @param peers every rank of the world, in order
     * @param isGrown whether the ranks came by {@link Invitation}, which has given each its device
     */
    public record Joined(int rank, List<PeerInfo> peers, Endpoint endpoint, boolean isGrown) {}

    public static Bootstrap of(Options options, int mostRanks) {
        int size =
                options.number(Options.SIZE, 1, mostRanks).orElseThrow(() -> Options.missing(Options.SIZE, "size(n)"));
        int rank = options.number(Options.RANK, 0, size - 1).orElseGet(() -> {
            if (size == 1) return 0;
            throw Options.missing(Options.RANK, "rank(r)");
        });
        int localRank = options.number(Options.LOCAL_RANK, 0, Integer.MAX_VALUE).orElse(-1);
        int device = options.number(Options.DEVICE, 0, Integer.MAX_VALUE).orElse(localRank);
        // A bad transport is refused in a world of one too.
        var _ = options.usesSharedMemory();
        var _ = options.keepalive();
        return new Bootstrap(
                options,
                rank,
                size,
                device,
                options.has(Options.DEVICE),
                List.of(),
                System.nanoTime() + options.timeout().toNanos());
    }

    /** Takes the device that a backend's own settings give, unless {@code CCL4J_DEVICE} names one. */
    public Bootstrap preferring(OptionalInt backendsDevice) {
        if (backendsDevice.isEmpty() || options.has(Options.DEVICE)) return this;
        return new Bootstrap(options, rank, size, backendsDevice.getAsInt(), true, deviceIds, deadline);
    }

    public Bootstrap withDeviceIds(List<String> ids) {
        return new Bootstrap(options, rank, size, device, isDeviceNamed, ids, deadline);
    }

    /** Meets nobody, and takes every rank to be this process. */
    public Joined alone() {
        try {
            var endpoint =
                    new Endpoint(InetAddress.getLoopbackAddress(), UUID.randomUUID(), options.secret(), 0, 1, null);
            return new Joined(rank, Collections.nCopies(size, describe(endpoint)), endpoint, false);
        } catch (IOException e) {
            throw failure(e);
        }
    }

    /**
     * Meets the other ranks through the given store, or else the master's. A backend may know the {@code firstHost}.
     */
    public Joined join(@Nullable StoreClient given, Optional<String> firstHost) {
        if (size == 1) return alone();
        try {
            if (given != null) return meetThrough(given, Whereabouts.of(given));
            try (StoreAccess store = StoreAccess.ofMaster(options, rank, firstHost)) {
                return meetThroughMaster(store);
            }
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private Joined meetThroughMaster(StoreAccess store) throws IOException {
        try {
            store.client().joinAsWorker();
            return meetThrough(store.client(), store.whereabouts());
        } catch (IOException e) {
            if (e instanceof InterruptedIOException || rank == 0 || StoreAccess.isExternal(options) || isOwnFault(e))
                throw e;
            throw new PeerLostException("init: rank 0 is gone, and its store with it: " + e.getMessage(), List.of(0));
        }
    }

    private static boolean isOwnFault(IOException e) {
        return e instanceof ShortageException
                || e instanceof UnknownHostException
                || e.getCause() instanceof BindException;
    }

    /** Ranks that listen on loopback learn only from a first meeting that they need a better address, and which. */
    private Joined meetThrough(StoreClient store, Whereabouts whereabouts) throws IOException {
        LinkAddress link = LinkAddress.of(options, store.localAddress());
        Joined joined = meetAt(link.address(), store, whereabouts);
        if (!LinkAddress.mayBeOutOfReach(joined.peers())) return joined;
        joined.endpoint().close();
        joined = meetAt(
                link.reachableBy(joined.peers(), joined.peers().get(rank)).address(), store, whereabouts);
        List<PeerInfo> peers = joined.peers();
        Optional<PeerInfo> hidden =
                peers.stream().filter(PeerInfo::isOnLoopback).findFirst();
        if (hidden.isEmpty() || peers.stream().map(PeerInfo::machine).distinct().count() == 1) return joined;
        joined.endpoint().close();
        throw outOfReach(hidden.get());
    }

    private static MismatchException outOfReach(PeerInfo peer) {
        return new MismatchException(
                "init: rank " + peer.rank() + " listens on "
                        + peer.address().getAddress().getHostAddress()
                        + ", which ranks on other machines cannot call. Choose another network with "
                        + Options.SOCKET_IFNAME + " or " + Options.BIND_ADDRESS + " on " + peer.host(),
                List.of(peer.rank()));
    }

    private Joined meetAt(InetAddress address, StoreClient store, Whereabouts whereabouts) throws IOException {
        Path rings = options.usesSharedMemory() ? SHARED_MEMORY : null;
        var rendezvous = Rendezvous.of(rank, size, store, whereabouts, options, deadline);
        while (true) {
            var endpoint = new Endpoint(address, rendezvous.begin(), options.secret(), rank, size, rings);
            try {
                endpoint.use(options.keepalive());
                PeerInfo own = describe(endpoint);
                List<PeerInfo> peers = rendezvous.exchange(own);
                if (peers != null) {
                    endpoint.introduce(peers.stream()
                            .map(peer -> new Endpoint.Peer(
                                    peer.address(), peer.machine().equals(own.machine()), peer.process()))
                            .toList());
                    return new Joined(rank, peers, endpoint, options.has(RendezvousStore.MEETING));
                }
            } catch (IOException | RuntimeException | Error e) {
                endpoint.close();
                throw e;
            }
            // The job id was that of an earlier run or round, and a new endpoint is needed for the new one.
            endpoint.close();
        }
    }

    private PeerInfo describe(Endpoint endpoint) {
        return PeerInfo.ofThisProcess(
                rank,
                size,
                endpoint.address(),
                device,
                isDeviceNamed,
                deviceId(),
                options.get(Options.BACKEND).orElse(""));
    }

    /** One word. A rank that sees one device takes it whatever its local rank, unless a setting names another. */
    private String deviceId() {
        int index = deviceIds.size() == 1 && !isDeviceNamed ? 0 : Math.max(device, 0);
        if (index >= deviceIds.size()) return "";
        return UUID.nameUUIDFromBytes(deviceIds.get(index).getBytes(UTF_8))
                .toString()
                .substring(24);
    }

    private static CclException failure(IOException e) {
        String message = "init: " + e.getMessage();
        return e instanceof SocketTimeoutException
                ? new CclTimeoutException(message, List.of())
                : new CclException(message, e);
    }
}
