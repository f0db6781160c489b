package io.ccl4j.internal.bootstrap;

import io.ccl4j.internal.bootstrap.LocalAddresses.OnInterface;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.util.Log;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;

/**
 * Where a rank listens for its peers. They need one address to call, so a wildcard will not do.
 *
 * @param isChosen whether a setting has chosen it. Otherwise it is a guess, the address that reaches the store.
 */
public record LinkAddress(InetAddress address, boolean isChosen) {
    /** The other libraries' names for {@link Options#SOCKET_IFNAME}. Gloo's links are the most like ours. */
    private static final List<String> OF_OTHERS =
            List.of("GLOO_SOCKET_IFNAME", "HCCL_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME");

    public static LinkAddress of(Options options, InetAddress reachesStore) throws IOException {
        Optional<String> asked = options.get(Options.BIND_ADDRESS);
        if (asked.isPresent()) {
            InetAddress address = InetAddress.getAllByName(asked.get())[0];
            if (!address.isAnyLocalAddress()) return new LinkAddress(address, true);
            throw new IllegalArgumentException(
                    Options.BIND_ADDRESS + " must be an address that peers can call, but is " + asked.get());
        }
        if (options.has(Options.SOCKET_IFNAME)) {
            Optional<LinkAddress> named = named(options, Options.SOCKET_IFNAME, reachesStore);
            if (named.isEmpty()) throw new IllegalArgumentException(noInterface(options, Options.SOCKET_IFNAME));
            return named.get();
        }
        // A cluster sets these for all its jobs, also for those that need no network.
        boolean needsNoNetwork = options.isOnOneHost() && reachesStore.isLoopbackAddress();
        for (String setting : OF_OTHERS) {
            if (needsNoNetwork || !options.has(setting)) continue;
            Optional<LinkAddress> named = named(options, setting, reachesStore);
            if (named.isPresent()) return named.get();
            Log.log(Level.WARNING, noInterface(options, setting) + ". ccl4j's links ignore it", null);
        }
        return new LinkAddress(reachesStore, false);
    }

    private static Optional<LinkAddress> named(Options options, String setting, InetAddress usual) throws IOException {
        return InterfaceNames.parse(options.get(setting).orElseThrow())
                .choose(LocalAddresses.all(), usual)
                .map(address -> new LinkAddress(address, true));
    }

    private static String noInterface(Options options, String setting) throws IOException {
        List<String> names =
                LocalAddresses.all().stream().map(OnInterface::name).distinct().toList();
        return options.quote(setting) + " matches no interface that is up and has an address; this host has "
                + String.join(", ", names);
    }

    /**
     * Whether some ranks listen on loopback though others seem to be elsewhere. That happens on the master's host when
     * its name stands for loopback there.
     */
    static boolean mayBeOutOfReach(List<PeerInfo> peers) {
        PeerInfo first = peers.getFirst();
        return peers.stream().anyMatch(PeerInfo::isOnLoopback)
                && peers.stream()
                        .anyMatch(
                                peer -> !peer.isOnLoopback() || !peer.machine().equals(first.machine()));
    }

    /** For peers that do not first say where they are. A guess of loopback gives way wherever the store's does. */
    public InetAddress reachableByAnyone(Options options) throws IOException {
        boolean isOutOfReach = !isChosen
                && address.isLoopbackAddress()
                && StoreAddresses.isCalledFromOutside(
                        options.get(Options.MASTER_ADDR).orElse("localhost"), options);
        return isOutOfReach
                ? StoreAddresses.outward(options).stream().findFirst().orElse(address)
                : address;
    }

    /** Replaces a guess of loopback with the address that leads to the other ranks. */
    LinkAddress reachableBy(List<PeerInfo> peers, PeerInfo own) throws IOException {
        if (isChosen || !address.isLoopbackAddress()) return this;
        Optional<InetAddress> better = peers.stream()
                .filter(peer -> !peer.isOnLoopback())
                .min((a, b) -> Boolean.compare(a.sharesHostWith(own), b.sharesHostWith(own)))
                .flatMap(peer -> LocalAddresses.towards(peer.address().getAddress()));
        if (better.isEmpty()) better = LocalAddresses.outward().stream().findFirst();
        return new LinkAddress(better.orElse(address), false);
    }
}
