package io.ccl4j.internal.bootstrap;

import static java.util.stream.Collectors.joining;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.config.Options;
import io.ccl4j.transport.store.StoreClient;
import io.ccl4j.transport.store.StoreServer;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A client of a store and, if this process hosts that store, its server.
 *
 * @param host the name or address by which this process calls the store
 */
public record StoreAccess(
        StoreClient client, @Nullable StoreServer server, String host, int port, Whereabouts whereabouts)
        implements AutoCloseable {
    /**
     * What to say about a store when others do not come to it. Each part is sentences without the last full stop.
     *
     * @param doubt why other hosts may be unable to call it, or empty
     */
    public record Whereabouts(String place, String doubt) {
        /** Of a store that this process only calls. */
        static Whereabouts of(StoreClient client) {
            return new Whereabouts(
                    PeerInfo.HOST + " called " + client + " from "
                            + client.localAddress().getHostAddress(),
                    "");
        }

        @Override
        public String toString() {
            return doubt.isEmpty() ? place : place + ". " + doubt;
        }
    }

    public static StoreAccess host(String address, int port, Duration timeout) throws IOException {
        var bound = new InetSocketAddress(address, port);
        if (bound.isUnresolved()) {
            throw new IOException("cannot host the store at " + address + ":" + port + ": unknown host");
        }
        return host(new StoreAddresses(List.of(bound.getAddress()), ""), port, timeout);
    }

    private static StoreAccess host(StoreAddresses where, int port, Duration timeout) throws IOException {
        // The server must not drop a client that is merely slow, whose own timeout may be longer than this rank's.
        Duration patience = timeout.compareTo(Options.DEFAULT_TIMEOUT) > 0 ? timeout : Options.DEFAULT_TIMEOUT;
        StoreServer server = StoreServer.bind(where.addresses(), port, patience);
        try {
            InetAddress first = where.addresses().getFirst();
            String own = first.isAnyLocalAddress() ? "localhost" : first.getHostAddress();
            int bound = server.address().getPort();
            String place = "The store on " + PeerInfo.HOST + " listens on port " + bound + " of "
                    + LocalAddresses.describe(where.addresses());
            return new StoreAccess(
                    StoreClient.connect(own, bound, timeout),
                    server,
                    own,
                    bound,
                    new Whereabouts(place, where.doubt()));
        } catch (IOException | RuntimeException e) {
            server.close();
            throw e;
        }
    }

    public static StoreAccess connect(String host, int port, Duration timeout) throws IOException {
        StoreClient client = StoreClient.connect(host, port, timeout);
        return new StoreAccess(client, null, host, port, Whereabouts.of(client));
    }

    /** The store at MASTER_ADDR, which rank 0 hosts unless a launcher does. A backend may know {@code firstHost}. */
    public static StoreAccess ofMaster(Options options, int rank, Optional<String> firstHost) throws IOException {
        String master = options.get(Options.MASTER_ADDR)
                .or(() -> firstHost.map(host -> host.equals(Options.LOOPBACK) ? options.ownHost() : host))
                .orElseThrow(
                        () -> unset(
                                Options.MASTER_ADDR,
                                "the address of rank 0's host (mpirun takes -x MASTER_ADDR=...; in a Slurm script, start the ranks with srun)"));
        // An unknown name is worth waiting for, but a URL, a list or a name with a port will never be known.
        if (master.matches("[^:]*:[^:]*|.*([/,\\s]|]:).*")) {
            throw options.invalid(Options.MASTER_ADDR, "one host name or IP address, with no port");
        }
        int port = options.number(Options.MASTER_PORT, 1, 65535)
                .orElseThrow(() -> unset(Options.MASTER_PORT, "a port that is free on rank 0's host"));
        boolean external = isExternal(options);
        if (rank == 0 && !external) {
            boolean isOneServer = !options.has(Options.MASTER_ADDR) && firstHost.equals(Optional.of(Options.LOOPBACK));
            return isOneServer ? host(master, port, options.timeout()) : hostAsMaster(master, port, options);
        }
        try {
            return connect(master, port, options.timeout());
        } catch (SocketTimeoutException e) {
            String tried = e.getMessage() + ". " + whatWasTried(master);
            if (external) throw new SocketTimeoutException(tried);
            throw new CclTimeoutException("init: rank 0 never arrived: " + tried, List.of(0));
        }
    }

    private static IllegalArgumentException unset(String name, String meaning) {
        return new IllegalArgumentException(name + " is not set. On every rank, set it to " + meaning
                + ", or call ProcessGroup.builder().master(host, port)");
    }

    private static StoreAccess hostAsMaster(String master, int port, Options options) throws IOException {
        try {
            return host(StoreAddresses.of(master, options), port, options.timeout());
        } catch (IOException e) {
            if (!(e.getCause() instanceof BindException)) throw e;
            String own = options.has(Options.BIND_ADDRESS)
                    ? ", and " + Options.BIND_ADDRESS + " to be an address of its own host"
                    : "";
            throw new IOException(
                    e.getMessage() + ". Rank 0 needs " + Options.MASTER_PORT + " to be free" + own, e.getCause());
        }
    }

    private static String whatWasTried(String master) {
        List<InetAddress> addresses = LocalAddresses.resolve(master);
        if (addresses.isEmpty()) return PeerInfo.HOST + " does not know the name " + master;
        String calls = addresses.stream()
                .map(address -> address.getHostAddress()
                        + LocalAddresses.towards(address)
                                .map(own -> " from " + own.getHostAddress())
                                .orElse(", to which it has no route"))
                .collect(joining(", and "));
        return PeerInfo.HOST + " tried " + calls + ". The message on the master's host says where the store listens";
    }

    /** Whether a launcher hosts the store at MASTER_ADDR. */
    public static boolean isExternal(Options options) {
        return options.isOn(Options.EXTERNAL_STORE, options.isOn("TORCHELASTIC_USE_AGENT_STORE", false));
    }

    @Override
    public void close() {
        client.close();
        if (server != null) server.close();
    }
}
