package io.ccl4j.mesh.internal;

import io.ccl4j.CclException;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What a range of consecutive ranks reports about one call: each rank's description of its arguments, or its failure.
 * Neighbours with the same description share an entry, so the summary of ranks that agree has the same size for any
 * number of ranks.
 */
final class CallSummary {
    /** A message quotes at most this many different failures. */
    private static final int MAX_QUOTED_FAILURES = 8;

    private static final String DESCRIPTION = "described";
    private static final String FAILURE = "failed";

    /** The types of exception that all ranks throw when one rank does. Any other becomes a {@link CclException}. */
    private enum FailureType {
        ILLEGAL_ARGUMENT,
        ILLEGAL_STATE,
        PEER_LOST,
        OTHER;

        static FailureType of(Throwable thrown) {
            return switch (thrown) {
                case IllegalArgumentException _ -> ILLEGAL_ARGUMENT;
                case IllegalStateException _ -> ILLEGAL_STATE;
                case PeerLostException _ -> PEER_LOST;
                default -> OTHER;
            };
        }
    }

    private record Failure(FailureType type, String cause) {}

    private record Run(int ranks, String description) {}

    private final List<Run> runs = new ArrayList<>();
    private final SortedMap<Integer, Failure> failures = new TreeMap<>();

    /** Joins the {@linkplain #encode() encoded} summaries of adjacent ranges, which are given in rank order. */
    static CallSummary merge(List<String> encoded) {
        var merged = new CallSummary();
        for (String summary : encoded) {
            for (String line : summary.split("\n", -1)) {
                String[] fields = line.split(" ", 3);
                int number = Integer.parseInt(fields[1]);
                if (fields[0].equals(DESCRIPTION)) {
                    merged.addDescription(number, fields[2]);
                } else {
                    String[] failure = fields[2].split(" ", 2);
                    merged.failures.putIfAbsent(number, new Failure(FailureType.valueOf(failure[0]), failure[1]));
                }
            }
        }
        return merged;
    }

    String encode() {
        var lines = new StringJoiner("\n");
        runs.forEach(run -> lines.add(DESCRIPTION + " " + run.ranks() + " " + run.description()));
        failures.forEach(
                (rank, failure) -> lines.add(FAILURE + " " + rank + " " + failure.type() + " " + failure.cause()));
        return lines.toString();
    }

    /** Records the description that the next {@code ranks} ranks of the range have given. */
    void addDescription(int ranks, String description) {
        String line = description.replace('\n', ' ');
        boolean extendsLast = !runs.isEmpty() && runs.getLast().description().equals(line);
        int earlier = extendsLast ? runs.removeLast().ranks() : 0;
        runs.add(new Run(earlier + ranks, line));
    }

    /** Records why a rank cannot go on, unless a reason is already known. */
    void addFailure(int rank, Throwable thrown) {
        FailureType type = FailureType.of(thrown);
        String cause = String.valueOf(type == FailureType.OTHER ? thrown : thrown.getMessage());
        failures.putIfAbsent(rank, new Failure(type, cause.lines().findFirst().orElse("")));
    }

    boolean hasFailures() {
        return !failures.isEmpty();
    }

    /** Whether every rank has failed for the same reason, so that there is no rank to name. */
    boolean allFailedAlike() {
        return runs.isEmpty() && failures.values().stream().distinct().count() == 1;
    }

    /** Names each rank that has failed, with its cause. */
    String describeFailures(String call) {
        Map<String, List<Integer>> ranksByCause = new LinkedHashMap<>();
        failures.forEach((rank, failure) -> ranksByCause
                .computeIfAbsent(failure.cause(), _ -> new ArrayList<>())
                .add(rank));
        int unquoted = ranksByCause.size() - MAX_QUOTED_FAILURES;
        return ranksByCause.entrySet().stream()
                .limit(MAX_QUOTED_FAILURES)
                .map(each -> "on " + nameRanks(each.getValue()) + ": " + each.getKey())
                .collect(Collectors.joining(
                        "; ", call + " failed ", unquoted > 0 ? "; and for " + unquoted + " more reasons" : ""));
    }

    /** The exception for a rank that has not failed itself. Its type follows the lowest rank that has. */
    RuntimeException peerFailure(String call) {
        String message = describeFailures(call);
        return switch (failures.firstEntry().getValue().type()) {
            case ILLEGAL_ARGUMENT -> new IllegalArgumentException(message);
            case ILLEGAL_STATE -> new IllegalStateException(message);
            case PEER_LOST -> new PeerLostException(message, failures.keySet());
            case OTHER -> new CclException(message, failures.keySet(), null);
        };
    }

    /** Throws {@link MismatchException} unless all ranks have given the same description. */
    void requireOneDescription(String mismatchMessage) {
        if (runs.size() == 1) return;
        Map<String, List<Integer>> ranksByDescription = new LinkedHashMap<>();
        int size = 0;
        for (Run run : runs) {
            List<Integer> ranks = ranksByDescription.computeIfAbsent(run.description(), _ -> new ArrayList<>());
            for (int i = 0; i < run.ranks(); i++) ranks.add(size++);
        }
        int half = size / 2;
        List<Integer> outsideMajority = ranksByDescription.values().stream()
                .filter(ranks -> ranks.size() <= half)
                .flatMap(List::stream)
                .toList();
        throw new MismatchException(
                ranksByDescription.entrySet().stream()
                        .map(each -> each.getKey() + " on ranks " + each.getValue())
                        .collect(Collectors.joining("; ", mismatchMessage + ": ", "")),
                outsideMajority);
    }

    private static String nameRanks(List<Integer> ranks) {
        return ranks.size() == 1 ? "rank " + ranks.getFirst() : "ranks " + ranks;
    }
}
