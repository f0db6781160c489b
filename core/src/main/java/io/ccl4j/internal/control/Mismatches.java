package io.ccl4j.internal.control;

import io.ccl4j.MismatchException;
import io.ccl4j.internal.util.ErrorText;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Puts into words how the calls of ranks differ. */
public final class Mismatches {
    public static final String OPERATION = "the operation";

    // The terms of a call with splits, which differ from rank to rank: its counts, and the elements in a row.
    private static final String SENDS = "splits: sends";
    private static final String RECEIVES = "splits: receives";
    private static final String ROW = " in rows of";

    private static final String SHAPES = " as shapes";
    private static final int LONGEST_LIST = 500;

    private Mismatches() {}

    /** {@code sent} and {@code wanted} come from {@link ErrorText#elements}. */
    public static MismatchException ofMessage(int from, String sent, int to, String wanted) {
        return new MismatchException(
                "rank " + from + " sends " + sent + ", but rank " + to + " receives " + wanted, List.of(from, to));
    }

    static MismatchException ofTensorList(int describing, int plain) {
        return new MismatchException(
                "rank " + describing + " calls sendTensors, recvTensors or exchangeTensors, but rank " + plain
                        + " makes a plain send or recv",
                List.of(describing, plain));
    }

    /** Describes the splits of an input or an output. {@code rowSize} is 0 unless the caller counted in rows. */
    public static Map<String, String> describeSplits(boolean sends, long[] counts, long rowSize) {
        String name = sends ? SENDS : RECEIVES;
        return Map.of(name, ErrorText.numbers(counts), name + ROW, String.valueOf(rowSize));
    }

    /** Describes the shape of what goes to each rank, and of what comes from each. */
    public static Map<String, String> describeShapes(List<String> sent, List<String> received) {
        return Map.of(SENDS + SHAPES, String.join(";", sent), RECEIVES + SHAPES, String.join(";", received));
    }

    /** Names the first term on which the ranks differ. {@code calls} has a description for each rank. */
    static MismatchException ofCollective(List<Map<String, String>> calls) {
        for (String name : calls.stream()
                .flatMap(each -> each.keySet().stream())
                .distinct()
                .toList()) {
            if (name.startsWith(SENDS) || name.startsWith(RECEIVES)) continue;
            Map<String, List<Integer>> ranksByValue = new LinkedHashMap<>();
            for (int rank = 0; rank < calls.size(); rank++) {
                ranksByValue
                        .computeIfAbsent(calls.get(rank).getOrDefault(name, "none"), _ -> new ArrayList<>())
                        .add(rank);
            }
            if (ranksByValue.size() == 1) continue;
            var text = new StringJoiner("; ", "the ranks disagree on " + name + ": ", "");
            ranksByValue.forEach((value, ranks) ->
                    text.add(ErrorText.ranks(ranks) + (ranks.size() == 1 ? " has " : " have ") + value));
            List<Integer> outsideMajority = ranksByValue.values().stream()
                    .filter(ranks -> 2 * ranks.size() <= calls.size())
                    .flatMap(List::stream)
                    .toList();
            return new MismatchException(text.toString(), outsideMajority);
        }
        return ofSplits(Splits.of(calls, SENDS), Splits.of(calls, RECEIVES));
    }

    private static MismatchException ofSplits(List<Splits> sends, List<Splits> receives) {
        var text = new StringJoiner("; ", "the ranks disagree on the splits: ", "");
        Set<Integer> ranks = new TreeSet<>();
        for (int from = 0; from < sends.size(); from++) {
            for (int to = 0; to < sends.size(); to++) {
                if (sends.get(from).fits(to, receives.get(to), from)) continue;
                if (text.length() < LONGEST_LIST) {
                    text.add("rank " + from + " sends " + sends.get(from).inCallersUnit(to) + " to rank " + to
                            + ", which receives " + receives.get(to).inCallersUnit(from));
                }
                ranks.addAll(List.of(from, to));
            }
        }
        return new MismatchException(text.toString(), ranks);
    }

    /** The elements that one rank sends to each peer, or receives from each. */
    private record Splits(List<Long> counts, long rowSize, List<String> shapes) {
        static List<Splits> of(List<Map<String, String>> calls, String name) {
            return calls.stream()
                    .map(call -> new Splits(
                            Stream.of(call.getOrDefault(name, "0").split(", ", -1))
                                    .map(Long::valueOf)
                                    .toList(),
                            Long.parseLong(call.getOrDefault(name + ROW, "0")),
                            List.of(call.getOrDefault(name + SHAPES, "").split(";", -1))))
                    .toList();
        }

        boolean fits(int to, Splits receiver, int from) {
            return counts.get(to).equals(receiver.counts.get(from)) && shape(to).equals(receiver.shape(from));
        }

        String inCallersUnit(int peer) {
            return shape(peer).isEmpty() ? ErrorText.part(counts.get(peer), rowSize) : "shape " + shape(peer);
        }

        /** Empty unless the ranks compare shapes. */
        private String shape(int peer) {
            return peer < shapes.size() ? shapes.get(peer) : "";
        }
    }
}
