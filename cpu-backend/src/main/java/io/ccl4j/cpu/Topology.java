package io.ccl4j.cpu;

import io.ccl4j.spi.HostLinks;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The ranks of a group as a ring, on which those of one host stand side by side in rank order. A position on the ring
 * may be any number, and wraps around.
 */
final class Topology {
    private final int[] ranks;
    private final int[] positions;
    private final int[] localRanks;
    private final int hosts;

    Topology(HostLinks links) {
        int size = links.size();
        Map<String, List<Integer>> ranksByHost = new LinkedHashMap<>();
        for (int rank = 0; rank < size; rank++) {
            ranksByHost
                    .computeIfAbsent(links.host(rank), _ -> new ArrayList<>())
                    .add(rank);
        }
        hosts = ranksByHost.size();
        ranks = new int[size];
        positions = new int[size];
        localRanks = new int[size];
        int position = 0;
        for (List<Integer> host : ranksByHost.values()) {
            for (int local = 0; local < host.size(); local++, position++) {
                ranks[position] = host.get(local);
                positions[host.get(local)] = position;
                localRanks[position] = local;
            }
        }
    }

    int positionOf(int rank) {
        return positions[rank];
    }

    int rankAt(int position) {
        return ranks[Math.floorMod(position, ranks.length)];
    }

    /** How many ranks of the same host stand before this position. */
    int localRankAt(int position) {
        return localRanks[Math.floorMod(position, ranks.length)];
    }

    boolean isOneHost() {
        return hosts == 1;
    }

    /** Whether some ranks share the network interface through which they reach another host. */
    boolean sharesInterface() {
        return hosts > 1 && hosts < ranks.length;
    }
}
