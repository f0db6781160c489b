package io.ccl4j.conformance.run;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import io.ccl4j.conformance.cases.Case;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The result of a case, combined from those of all ranks.
 *
 * @param reason why the case did not pass, with the likeliest cause on the first line
 */
record CaseResult(
        String topic, String description, int ranks, Status status, Duration time, String reason, String trace) {
    enum Status {
        PASSED,
        FAILED,
        NOT_APPLICABLE,
        NOT_RUN
    }

    static CaseResult of(String topic, String description, int ranks, List<RankResult> rankResults) {
        Duration time = rankResults.stream()
                .map(RankResult::time)
                .max(Duration::compareTo)
                .orElseThrow();
        List<Integer> failed = IntStream.range(0, rankResults.size())
                .boxed()
                .filter(rank -> rankResults.get(rank).kind() != RankResult.Kind.PASSED)
                .sorted(Comparator.comparing(rank -> rankResults.get(rank).kind(), Comparator.reverseOrder()))
                .toList();
        if (failed.isEmpty()) {
            String skipReason = rankResults.getFirst().summary();
            Status status = skipReason.isEmpty() ? Status.PASSED : Status.NOT_APPLICABLE;
            return new CaseResult(topic, description, ranks, status, time, skipReason, "");
        }
        String reason = failed.stream()
                .collect(groupingBy(
                        rank -> rankResults.get(rank).summary(),
                        LinkedHashMap::new,
                        mapping(String::valueOf, toList())))
                .entrySet()
                .stream()
                .map(same -> (same.getValue().size() == 1 ? "rank " : "ranks ") + String.join(", ", same.getValue())
                        + ": " + same.getKey())
                .collect(joining("\n"));
        String trace = rankResults.get(failed.getFirst()).trace();
        return new CaseResult(topic, description, ranks, Status.FAILED, time, reason, trace);
    }

    static CaseResult notApplicable(Case skipped) {
        return notRun(skipped, skipped.ranks(), Status.NOT_APPLICABLE, "needs " + skipped.ranks() + " ranks");
    }

    static CaseResult notRun(Case skipped, int ranks, Status status, String reason) {
        return new CaseResult(skipped.topic(), skipped.description(), ranks, status, Duration.ZERO, reason, "");
    }

    static long count(List<CaseResult> results, Status status) {
        return results.stream().filter(result -> result.status == status).count();
    }

    String name() {
        return topic + ": " + description;
    }
}
