package io.ccl4j.internal.bootstrap;

import io.ccl4j.internal.config.Options;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Where the master's store listens. PyTorch listens everywhere, so clusters give it master addresses that cannot be
 * bound, or that mean something else on the master's own host. This finds the fewest addresses that serve as well.
 *
 * @param addresses the host's own ranks call the first
 * @param doubt why ranks on other hosts may be unable to call, or empty
 */
record StoreAddresses(List<InetAddress> addresses, String doubt) {
    static StoreAddresses of(String master, Options options) throws IOException {
        List<InetAddress> resolved = LocalAddresses.resolve(master);
        Set<InetAddress> chosen = new LinkedHashSet<>();
        for (InetAddress address : resolved) {
            // A host without IPv6 may still have ::1 in its hosts file.
            boolean isSpare = address.isLoopbackAddress() && !chosen.isEmpty();
            if (LocalAddresses.isOwn(address) && !isSpare) chosen.add(address);
        }
        boolean isForeign = chosen.isEmpty();
        Optional<String> asked = options.get(Options.BIND_ADDRESS);
        if (asked.isPresent()) {
            InetAddress address = InetAddress.getAllByName(asked.get())[0];
            if (address.isAnyLocalAddress()) chosen.clear();
            if (chosen.stream().noneMatch(InetAddress::isAnyLocalAddress)) chosen.add(address);
        } else if (isForeign) {
            chosen.addAll(behind(master, resolved, options));
        } else if (isLoopback(chosen) && isCalledFromOutside(master, options)) {
            chosen.addAll(outward(options));
        }
        return new StoreAddresses(List.copyOf(chosen), doubt(master, isForeign, chosen, options));
    }

    /**
     * Where calls to an address that is not this host's arrive, as they do through a Kubernetes Service or a NAT. A
     * pod's name may also be unknown or stale for a while after the pod has started.
     */
    private static List<InetAddress> behind(String master, List<InetAddress> resolved, Options options)
            throws IOException {
        if (resolved.isEmpty() && !options.isInPod()) {
            throw new UnknownHostException("cannot host the store at " + master + ": unknown host");
        }
        List<InetAddress> own = new ArrayList<>(ofPod(options));
        resolved.forEach(address -> LocalAddresses.towards(address).ifPresent(own::add));
        if (!own.isEmpty()) return own;
        own.add(InetAddress.getLoopbackAddress());
        own.addAll(LocalAddresses.outward());
        return own;
    }

    /**
     * Debian gives a host's own name a loopback address, and Kubeflow tells the first pod that the master is localhost.
     * A loopback address that is written out is taken at its word.
     */
    static boolean isCalledFromOutside(String master, Options options) {
        if (options.isOnOneHost() || master.matches("[\\d.]+|.*:.*")) return false;
        return options.spansHosts() || !master.matches("(?i)(ip6-)?localhost.*");
    }

    static List<InetAddress> outward(Options options) throws IOException {
        List<InetAddress> ofPod = ofPod(options);
        return ofPod.isEmpty() ? LocalAddresses.outward() : ofPod;
    }

    /** Kubernetes writes a pod's address into its hosts file, and sends a Service's calls there. */
    private static List<InetAddress> ofPod(Options options) throws IOException {
        if (!options.isInPod()) return List.of();
        List<InetAddress> own = new ArrayList<>();
        for (InetAddress address : LocalAddresses.resolve(PeerInfo.HOST)) {
            if (!address.isLoopbackAddress() && LocalAddresses.isOwn(address)) own.add(address);
        }
        return own;
    }

    private static boolean isLoopback(Set<InetAddress> addresses) {
        return addresses.stream().allMatch(InetAddress::isLoopbackAddress);
    }

    private static String doubt(String master, boolean isForeign, Set<InetAddress> chosen, Options options) {
        if (isForeign) {
            return "The master's address, " + master + ", is not one of this host's, so calls to it must be forwarded"
                    + " here. If they are not, set " + Options.MASTER_ADDR + " to this host's address on every host";
        }
        if (!isLoopback(chosen) || options.isOnOneHost()) return "";
        return "That is loopback alone, which other hosts cannot call. If the job has any, set " + Options.MASTER_ADDR
                + " or " + Options.BIND_ADDRESS + " on this host to an address that they can reach";
    }
}
