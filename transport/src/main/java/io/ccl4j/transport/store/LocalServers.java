package io.ccl4j.transport.store;

import io.ccl4j.transport.Listener;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The store servers of this process. The protocol cannot tell a client that its server is unable to accept others. A
 * client in the server's own process asks here, so that it does not wait for those others and then blame them.
 */
final class LocalServers {
    private static final Map<InetSocketAddress, Listener> LISTENERS = new ConcurrentHashMap<>();

    private LocalServers() {}

    static void add(InetSocketAddress address, Listener listener) {
        LISTENERS.put(address, listener);
    }

    static void remove(InetSocketAddress address) {
        LISTENERS.remove(address);
    }

    /** The shortage that keeps the server at the far end of a connection from accepting, if it is in this process. */
    static @Nullable Throwable shortage(InetSocketAddress client, InetSocketAddress server) {
        boolean sameHost =
                server.getAddress().isLoopbackAddress() || server.getAddress().equals(client.getAddress());
        for (var entry : LISTENERS.entrySet()) {
            InetSocketAddress bound = entry.getKey();
            boolean wildcard = bound.getAddress().isAnyLocalAddress() && bound.getPort() == server.getPort();
            if (bound.equals(server) || (wildcard && sameHost))
                return entry.getValue().shortage();
        }
        return null;
    }
}
