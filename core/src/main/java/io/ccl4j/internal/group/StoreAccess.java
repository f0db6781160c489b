package io.ccl4j.internal.group;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.transport.store.StoreClient;
import io.ccl4j.transport.store.StoreServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A client of a store and, if this process hosts that store, its server. */
public record StoreAccess(StoreClient client, @Nullable StoreServer server, int port) implements AutoCloseable {
    public static StoreAccess host(String address, int port, Duration timeout) throws IOException {
        // A client that is merely slow is for its own group's timeout to judge, and that may be longer than ours.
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

    /** The store at MASTER_ADDR, which rank 0 hosts unless a launcher does. */
    static StoreAccess ofMaster(Options options, int rank) throws IOException {
        String master = options.get(Options.MASTER_ADDR)
                .orElseThrow(() -> Options.missing(Options.MASTER_ADDR, "master(host, port)"));
        int port = options.number(Options.MASTER_PORT, 1, 65535)
                .orElseThrow(() -> Options.missing(Options.MASTER_PORT, "master(host, port)"));
        boolean external = isExternal(options);
        if (rank == 0 && !external)
            return host(options.get(Options.BIND_ADDRESS).orElse(master), port, options.timeout());
        try {
            return connect(master, port, options.timeout());
        } catch (SocketTimeoutException e) {
            if (external) throw e;
            throw new CclTimeoutException("init: rank 0 never arrived: " + e.getMessage(), List.of(0));
        }
    }

    /** Whether a launcher hosts the store at MASTER_ADDR. */
    static boolean isExternal(Options options) {
        return options.isOn(Options.EXTERNAL_STORE, options.isOn("TORCHELASTIC_USE_AGENT_STORE", false));
    }

    @Override
    public void close() {
        client.close();
        if (server != null) server.close();
    }
}
