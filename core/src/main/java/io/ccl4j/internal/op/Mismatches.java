package io.ccl4j.internal.op;

import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/** Says how ranks disagree. */
public final class Mismatches {
    private Mismatches() {}

    public static MismatchException ofMessage(int from, long sent, DType sentType, int to, long wanted, DType type) {
        return new MismatchException(
                "rank " + from + " sends " + Words.elements(sent, sentType) + ", but rank " + to + " receives "
                        + Words.elements(wanted, type),
                List.of(from, to));
    }

    /** Names the first term on which the ranks differ. {@code terms} has one map for each rank. */
    public static MismatchException ofTerms(List<Map<String, String>> terms) {
        for (String name : terms.stream()
                .flatMap(each -> each.keySet().stream())
                .distinct()
                .toList()) {
            Map<String, List<Integer>> camps = new LinkedHashMap<>();
            for (int rank = 0; rank < terms.size(); rank++) {
                camps.computeIfAbsent(terms.get(rank).getOrDefault(name, "none"), _ -> new ArrayList<>())
                        .add(rank);
            }
            if (camps.size() == 1) continue;
            var text = new StringJoiner("; ", "the ranks disagree on " + name + ": ", "");
            camps.forEach(
                    (value, ranks) -> text.add(Words.ranks(ranks) + (ranks.size() == 1 ? " has " : " have ") + value));
            return new MismatchException(text.toString(), odd(camps.values(), terms.size()));
        }
        return new MismatchException("the ranks are out of step", List.of());
    }

    private static List<Integer> odd(Collection<List<Integer>> camps, int size) {
        List<Integer> majority =
                camps.stream().filter(camp -> 2 * camp.size() > size).findAny().orElse(List.of());
        return IntStream.range(0, size)
                .boxed()
                .filter(rank -> !majority.contains(rank))
                .toList();
    }
}
