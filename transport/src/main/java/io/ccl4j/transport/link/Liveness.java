package io.ccl4j.transport.link;

import io.ccl4j.transport.EventLoops;
import io.ccl4j.transport.link.Endpoint.Peer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Proxy;
import java.net.Socket;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Notices the peers that go without their connections being closed. Its state belongs to the event loop.
 *
 * <p>A host that has vanished is noticed by {@link Keepalive}. The kernel probes only a connection with nothing left to
 * send, which an incoming one always is. So a rank that is called from another host always calls back.
 *
 * <p>A dead process keeps its sockets while a forked child holds them, or while it dumps core or waits for a driver.
 * Its neighbours on the host see the death in {@code /proc}, and pass the news along all links.
 */
final class Liveness {
    private static final Duration CHECK = Duration.ofMillis(250);

    /** The time that a dead process gets to close its sockets, and its last messages to arrive. */
    private static final Duration GRACE = Duration.ofMillis(750);

    private static final int MOST_WATCHED = 16;
    private static final int CALL_MILLIS = 100;
    private static final String DIED = "its process has ended, though its sockets are still open";

    private final Endpoint endpoint;
    private final Map<Integer, ProcessId> watched = new HashMap<>();
    private final Set<Integer> dead = new HashSet<>();
    private final Set<InetAddress> silentHosts = new HashSet<>();

    Liveness(Endpoint endpoint) {
        this.endpoint = endpoint;
    }

    /** The peers have been introduced. */
    void start() {
        boolean wasWatching = !watched.isEmpty();
        List<Peer> peers = endpoint.peers();
        for (int step = 1; step < peers.size() && watched.size() < MOST_WATCHED; step++) {
            int rank = (endpoint.rank() + step) % peers.size();
            if (!peers.get(rank).sameMachine() || isRemote(rank)) continue;
            ProcessId.ofNeighbour(peers.get(rank).process()).ifPresent(id -> watched.put(rank, id));
        }
        endpoint.links().keySet().forEach(this::callBack);
        if (!wasWatching) checkLater();
    }

    boolean isRemote(int rank) {
        return !hostOf(rank).equals(endpoint.address().getAddress());
    }

    private InetAddress hostOf(int rank) {
        return endpoint.peer(rank).address().getAddress();
    }

    /** Connects to a peer on another host, if it has connected to this rank. */
    void callBack(int rank) {
        if (rank < endpoint.peers().size() && isRemote(rank))
            endpoint.link(rank).events.connectIfAccepted();
    }

    /** Why a link has ended whose peer's host no longer answers. Any thread may call. */
    String onSilence(int rank) {
        if (rank >= endpoint.peers().size()) return Endpoint.HUNG_UP;
        InetAddress host = hostOf(rank);
        String reason = "its host, " + host.getHostAddress() + ", has stopped answering; it is down or cut off";
        EventLoops.execute(endpoint.loop(), () -> {
            if (!silentHosts.add(host)) return;
            // Nothing should wait a second time for another rank of that host.
            for (int other = 0; other < endpoint.peers().size(); other++) {
                if (isRemote(other) && hostOf(other).equals(host))
                    endpoint.link(other).events.onLost(reason);
            }
        });
        return reason;
    }

    private void checkLater() {
        if (!watched.isEmpty()) EventLoops.schedule(endpoint.loop(), CHECK, this::check);
    }

    private void check() {
        try {
            watched.entrySet().removeIf(each -> {
                if (each.getValue().state() != ProcessId.State.DEAD) return false;
                int rank = each.getKey();
                EventLoops.schedule(endpoint.loop(), GRACE, () -> onSeenDead(rank));
                return true;
            });
        } finally {
            checkLater();
        }
    }

    /** A peer that has closed its groups and its sockets in good order is no news. */
    private void onSeenDead(int rank) {
        if (stillListens(rank)) onDead(rank);
        else if (endpoint.link(rank).events.wasAccepted())
            endpoint.link(rank).events.onLost(DIED);
    }

    private boolean stillListens(int rank) {
        try (var socket = new Socket(Proxy.NO_PROXY)) {
            socket.connect(endpoint.peer(rank).address(), CALL_MILLIS);
            return true;
        } catch (IOException refused) {
            return false;
        }
    }

    /** A peer says that a process has died. Any thread may call. */
    void onNews(long rank, long process) {
        if (rank < 0 || rank >= endpoint.peers().size() || rank == endpoint.rank()) return;
        String known = endpoint.peer((int) rank).process();
        if (!known.isEmpty() && known.hashCode() == process)
            EventLoops.execute(endpoint.loop(), () -> onDead((int) rank));
    }

    private void onDead(int rank) {
        if (!dead.add(rank)) return;
        endpoint.link(rank).events.onLost(DIED);
        long process = endpoint.peer(rank).process().hashCode();
        endpoint.links().values().forEach(link -> link.events.tellOfDeath(rank, process));
    }
}
