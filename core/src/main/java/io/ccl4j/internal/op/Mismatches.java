package io.ccl4j.internal.op;

import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** Says how ranks disagree. */
public final class Mismatches {
    private static final int LONGEST_LIST = 500;

    private Mismatches() {}

    public static MismatchException ofMessage(int from, long sent, DType sentType, int to, long wanted, DType type) {
        return new MismatchException(
                "rank " + from + " sends " + Words.elements(sent, sentType) + ", but rank " + to + " receives "
                        + Words.elements(wanted, type),
                List.of(from, to));
    }

    public static MismatchException ofDescription(int describing, int plain) {
        return new MismatchException(
                "rank " + describing + " calls sendTensors, recvTensors or exchangeTensors, but rank " + plain
                        + " makes a plain send or recv",
                List.of(describing, plain));
    }

    /** Names the first term on which the ranks differ. {@code terms} has one map for each rank. */
    public static MismatchException ofTerms(List<Map<String, String>> terms) {
        for (String name : terms.stream()
                .flatMap(each -> each.keySet().stream())
                .distinct()
                .toList()) {
            if (name.equals(Terms.SENDS) || name.equals(Terms.RECEIVES)) continue;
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
        return ofSplits(column(terms, Terms.SENDS), column(terms, Terms.RECEIVES));
    }

    private static MismatchException ofSplits(List<List<String>> sends, List<List<String>> receives) {
        var text = new StringJoiner("; ", "the ranks disagree on the splits: ", "");
        Set<Integer> ranks = new TreeSet<>();
        for (int from = 0; from < sends.size(); from++) {
            for (int to = 0; to < sends.size(); to++) {
                String sent = sends.get(from).get(to);
                String wanted = receives.get(to).get(from);
                if (sent.equals(wanted)) continue;
                if (text.length() < LONGEST_LIST) {
                    text.add("rank " + from + " sends " + sent + " elements to rank " + to + ", which receives "
                            + wanted);
                }
                ranks.addAll(List.of(from, to));
            }
        }
        return new MismatchException(text.toString(), ranks);
    }

    private static List<List<String>> column(List<Map<String, String>> terms, String name) {
        return terms.stream()
                .map(each -> List.of(each.getOrDefault(name, "").split(", ", -1)))
                .toList();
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
