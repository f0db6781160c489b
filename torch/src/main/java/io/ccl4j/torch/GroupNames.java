package io.ccl4j.torch;

import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.spi.Settings;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/**
 * PyTorch's names for the groups of a job. It numbers them as they are made, and every rank counts every group, even one
 * that it is not in. Only members make a group here, so a rank that has missed one must be told the next one's name.
 */
final class GroupNames {
    static final String WORLD = "0";
    private static final long UNKNOWN = -1;

    private final Set<String> used = new HashSet<>(Set.of(WORLD));
    private long count;

    /** A name in the environment is the first subgroup's, as if that one had been given it. */
    private Optional<String> first;

    GroupNames(Settings world) {
        first = world.get(Protocol.GROUP_NAME);
    }

    /** {@code own} is the name among the group's own options. */
    synchronized String next(Optional<String> own) {
        String name = own.or(() -> first).orElseGet(this::nextNumber);
        if (!used.add(name)) {
            throw new IllegalArgumentException("this job has had a group with PyTorch's name \"" + name + "\"; set "
                    + Protocol.GROUP_NAME + " to the group_name that Python's ranks have for the new one");
        }
        first = Optional.empty();
        count = name.matches("\\d{1,9}") ? Long.parseLong(name) : UNKNOWN;
        return name;
    }

    private String nextNumber() {
        if (count != UNKNOWN) return String.valueOf(count + 1);
        throw new IllegalArgumentException(
                "only some releases of PyTorch count a group whose name is no number, so set " + Protocol.GROUP_NAME
                        + " to the group_name that Python's ranks have for the group after it");
    }
}
