package io.ccl4j.internal.bootstrap;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.config.Options;
import io.ccl4j.transport.store.StoreClient;
import io.ccl4j.transport.store.StoreServer;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A client of a store and, if this process hosts that store, its server. */
public record StoreAccess(StoreClient client, @Nullable StoreServer server, int port) implements AutoCloseable {
    public static StoreAccess host(String address, int port, Duration timeout) throws IOException {
        // The server must not drop a client that is merely slow, whose own timeout may be longer than this rank's.
        Duration patience = timeout.compareTo(Options.DEFAULT_TIMEOUT) > 0 ? timeout : Options.DEFAULT_TIMEOUT;
        StoreServer server = StoreServer.bind(new InetSocketAddress(address, port), patience);
        try {
            InetSocketAddress bound = server.address();
            String own = bound.getAddress().isAnyLocalAddress()
                    ? "localhost"
                    : bound.getAddress().getHostAddress();
            return new StoreAccess(StoreClient.connect(own, bound.getPort(), timeout), server, bound.getPort());
        } catch (IOException | RuntimeException e) {
            server.close();
            throw e;
        }
    }

    public static StoreAccess connect(String host, int port, Duration timeout) throws IOException {
        return new StoreAccess(StoreClient.connect(host, port, timeout), null, port);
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
        if (rank == 0 && !external) return hostAsMaster(master, port, options);
        try {
            return connect(master, port, options.timeout());
        } catch (SocketTimeoutException e) {
            if (external) throw e;
            throw new CclTimeoutException("init: rank 0 never arrived: " + e.getMessage(), List.of(0));
        }
    }

    private static IllegalArgumentException unset(String name, String meaning) {
        return new IllegalArgumentException(name + " is not set. On every rank, set it to " + meaning
                + ", or call ProcessGroup.builder().master(host, port)");
    }

    private static StoreAccess hostAsMaster(String master, int port, Options options) throws IOException {
        Optional<String> asked = options.get(Options.BIND_ADDRESS);
        // Kubernetes publishes a pod's name some time after the pod has started.
        if (asked.isEmpty() && options.has("KUBERNETES_SERVICE_HOST")) awaitName(master, options.timeout());
        if (asked.isEmpty()) checkOthersCanReach(master, options);
        try {
            return host(asked.orElse(master), port, options.timeout());
        } catch (IOException e) {
            if (!(e.getCause() instanceof BindException)) throw e;
            throw new IOException(
                    e.getMessage() + ". Rank 0 needs " + Options.MASTER_PORT + " to be free, and "
                            + (asked.isPresent() ? Options.BIND_ADDRESS : Options.MASTER_ADDR)
                            + " to be an address of its own host",
                    e.getCause());
        }
    }

    private static void awaitName(String host, Duration timeout) throws InterruptedIOException {
        long deadline = System.nanoTime() + timeout.toNanos();
        while (new InetSocketAddress(host, 0).isUnresolved() && !RendezvousStore.isPast(deadline))
            RendezvousStore.pause(RendezvousStore.LONGEST_PAUSE_MILLIS);
    }

    /**
     * Debian gives a host's own name a loopback address, where the other hosts would call in vain until the timeout.
     */
    private static void checkOthersCanReach(String master, Options options) {
        int size = options.number(Options.SIZE, 1, Integer.MAX_VALUE).orElse(1);
        boolean spansHosts =
                options.number(Options.LOCAL_SIZE, 1, Integer.MAX_VALUE).orElse(size) < size;
        if (!spansHosts || master.matches("localhost|[\\d.]+|.*:.*")) return;
        InetAddress address = new InetSocketAddress(master, 0).getAddress();
        if (address == null || !address.isLoopbackAddress()) return;
        throw new IllegalArgumentException("the job has ranks on other hosts, but on rank 0's host the name " + master
                + " stands for " + address.getHostAddress() + ", which they cannot call. Set " + Options.MASTER_ADDR
                + " to an IP address that all can reach, or " + Options.BIND_ADDRESS + " on this host");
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
