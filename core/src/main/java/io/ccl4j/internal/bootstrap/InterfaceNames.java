package io.ccl4j.internal.bootstrap;

import io.ccl4j.internal.bootstrap.LocalAddresses.OnInterface;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A choice of network interfaces as NCCL and HCCL write it: prefixes with commas between them, after {@code ^} for all
 * but these, and after {@code =} for whole names. Gloo's list of names reads the same.
 */
record InterfaceNames(List<String> names, boolean excluded, boolean whole) {
    static InterfaceNames parse(String text) {
        boolean excluded = text.startsWith("^");
        String rest = text.substring(excluded ? 1 : 0);
        boolean whole = rest.startsWith("=");
        List<String> names = Stream.of(rest.substring(whole ? 1 : 0).split(",", -1))
                .map(String::strip)
                .filter(name -> !name.isEmpty())
                .toList();
        return new InterfaceNames(names, excluded, whole);
    }

    /**
     * An address on the first name that matches, where a whole name beats a prefix. Among several, it is the
     * {@code usual} one, or else one of its family.
     */
    Optional<InetAddress> choose(List<OnInterface> all, InetAddress usual) {
        return matches(all).stream().map(OnInterface::address).min((a, b) -> cost(a, usual) - cost(b, usual));
    }

    private List<OnInterface> matches(List<OnInterface> all) {
        if (excluded) {
            return all.stream()
                    .filter(each -> names.stream().noneMatch(name -> matches(each, name)))
                    .toList();
        }
        for (String name : names) {
            List<OnInterface> found =
                    all.stream().filter(each -> each.name().equals(name)).toList();
            if (found.isEmpty())
                found = all.stream().filter(each -> matches(each, name)).toList();
            if (!found.isEmpty()) return found;
        }
        return List.of();
    }

    private boolean matches(OnInterface each, String name) {
        return whole ? each.name().equals(name) : each.name().startsWith(name);
    }

    private static int cost(InetAddress address, InetAddress usual) {
        int family = address.getAddress().length == usual.getAddress().length ? 1 : 2;
        return (address.isLoopbackAddress() ? 3 : 0) + (address.equals(usual) ? 0 : family);
    }
}
