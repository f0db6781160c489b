package io.ccl4j.cli.bench;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** Says which way the data between any two ranks of a mixed group takes. */
public final class Routes {
    private Routes() {}

    /** A line for each kind of pair, given the backend of each rank. There is none if all have the same. */
    public static List<String> ofRanks(List<String> backends) {
        return describe("rank", backends);
    }

    /** The same, given the backend of each host's ranks. */
    public static List<String> ofNodes(List<String> backends) {
        return describe("node", backends);
    }

    private static List<String> describe(String unit, List<String> backends) {
        Map<String, List<Integer>> ranks = new LinkedHashMap<>();
        for (int rank = 0; rank < backends.size(); rank++) {
            ranks.computeIfAbsent(backends.get(rank), _ -> new ArrayList<>()).add(rank);
        }
        List<String> names = List.copyOf(ranks.keySet());
        List<String> lines = new ArrayList<>();
        for (int i = 0; i < names.size() && names.size() > 1; i++) {
            String one = names.get(i);
            List<Integer> own = ranks.getOrDefault(one, List.of());
            if (own.size() > 1)
                lines.add("among " + side(unit, one, own) + ": " + (one.equals("cpu") ? "host links" : one));
            for (String other : names.subList(i + 1, names.size())) {
                lines.add("between " + side(unit, one, own) + " and "
                        + side(unit, other, ranks.getOrDefault(other, List.of()))
                        + ": host links, through pinned memory");
            }
        }
        return lines;
    }

    private static String side(String unit, String backend, List<Integer> ranks) {
        var text = new StringJoiner(", ", backend + " " + unit + (ranks.size() == 1 ? " " : "s "), "");
        ranks.forEach(rank -> text.add(rank.toString()));
        return text.toString();
    }
}
