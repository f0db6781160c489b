package io.ccl4j.internal.dispatch.mixed;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A group's ranks, by backend. Every rank sees the islands in the same order. */
public final class Islands {
    private final List<String> backends;
    private final int rank;
    private final Map<String, List<Integer>> byBackend = new LinkedHashMap<>();

    /** {@code backends} has the backend of each rank. */
    public Islands(List<String> backends, int rank) {
        this.backends = backends;
        this.rank = rank;
        for (int member = 0; member < backends.size(); member++) {
            byBackend
                    .computeIfAbsent(backends.get(member), _ -> new ArrayList<>())
                    .add(member);
        }
    }

    /** The ranks of this rank's island. */
    public List<Integer> own() {
        return of(rank);
    }

    int size() {
        return backends.size();
    }

    String backend() {
        return backends.get(rank);
    }

    List<Integer> of(int member) {
        return byBackend.getOrDefault(backends.get(member), List.of());
    }

    boolean isOwn(int member) {
        return backends.get(member).equals(backend());
    }

    /** The number that a rank of this rank's island has there. */
    int within(int member) {
        return Collections.binarySearch(own(), member);
    }

    /** The rank that speaks for a member's island in a collective: the root if it is there, and otherwise the first. */
    int leaderOf(int member, int root) {
        return backends.get(member).equals(backends.get(root))
                ? root
                : of(member).getFirst();
    }

    List<Integer> leaders(int root) {
        return byBackend.values().stream()
                .map(island -> leaderOf(island.getFirst(), root))
                .toList();
    }
}
