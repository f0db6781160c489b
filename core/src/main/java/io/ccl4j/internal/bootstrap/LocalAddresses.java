package io.ccl4j.internal.bootstrap;

import java.io.IOException;
import java.net.DatagramSocket;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** The addresses of this host. Nothing here sends a packet, except to look up a name. */
final class LocalAddresses {
    /** Connecting a datagram socket only chooses a route, so any port will do. */
    private static final int ANY_PORT = 9;

    /** An address, and the name of the interface that has it. */
    record OnInterface(String name, InetAddress address) {}

    private LocalAddresses() {}

    /** The addresses of the interfaces that are up, without IPv6's link-local ones, which a peer cannot simply call. */
    static List<OnInterface> all() throws IOException {
        List<OnInterface> all = new ArrayList<>();
        for (NetworkInterface each : Collections.list(NetworkInterface.getNetworkInterfaces())) {
            if (!each.isUp()) continue;
            for (InetAddress address : Collections.list(each.getInetAddresses())) {
                if (address.isLinkLocalAddress() && !(address instanceof Inet4Address)) continue;
                // This drops the scope, which names an interface of this host alone.
                all.add(new OnInterface(each.getName(), InetAddress.getByAddress(address.getAddress())));
            }
        }
        all.sort((a, b) -> a.name().compareTo(b.name()));
        return all;
    }

    /** Where other hosts may call this one: its IPv4 addresses or else its IPv6 ones, but not Docker's bridge. */
    static List<InetAddress> outward() throws IOException {
        List<InetAddress> outward = all().stream()
                .filter(each ->
                        !each.address().isLoopbackAddress() && !each.name().startsWith("docker"))
                .map(OnInterface::address)
                .toList();
        List<InetAddress> four =
                outward.stream().filter(Inet4Address.class::isInstance).toList();
        return four.isEmpty() ? outward : four;
    }

    static boolean isOwn(InetAddress address) throws IOException {
        return address.isLoopbackAddress()
                || address.isAnyLocalAddress()
                || NetworkInterface.getByInetAddress(address) != null;
    }

    /** The address from which this host would call another, if it has a route there. */
    static Optional<InetAddress> towards(InetAddress other) {
        try (var socket = new DatagramSocket(null)) {
            socket.connect(new InetSocketAddress(other, ANY_PORT));
            return Optional.of(socket.getLocalAddress()).filter(own -> !own.isAnyLocalAddress());
        } catch (IOException noRoute) {
            return Optional.empty();
        }
    }

    /** What a name stands for on this host. Empty if it is unknown. */
    static List<InetAddress> resolve(String name) {
        try {
            return List.of(InetAddress.getAllByName(name));
        } catch (UnknownHostException e) {
            return List.of();
        }
    }

    static String describe(List<InetAddress> addresses) {
        return String.join(
                ", ", addresses.stream().map(InetAddress::getHostAddress).toList());
    }
}
