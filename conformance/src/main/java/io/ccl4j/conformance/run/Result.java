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
 * How a case went on all ranks.
 *
 * @param reason why it did not pass, with the likeliest cause on the first line
 */
record Result(String topic, String promise, int ranks, Status status, Duration time, String reason, String trace) {
    enum Status {
        PASSED,
        FAILED,
        NOT_APPLICABLE,
        NOT_RUN
    }

    static Result of(String topic, String promise, int ranks, List<Verdict> verdicts) {
        Duration time =
                verdicts.stream().map(Verdict::time).max(Duration::compareTo).orElseThrow();
        List<Integer> failed = IntStream.range(0, verdicts.size())
                .boxed()
                .filter(rank -> verdicts.get(rank).kind() != Verdict.Kind.PASSED)
                .sorted(Comparator.comparing(rank -> verdicts.get(rank).kind(), Comparator.reverseOrder()))
                .toList();
        if (failed.isEmpty()) {
            String excuse = verdicts.getFirst().summary();
            Status status = excuse.isEmpty() ? Status.PASSED : Status.NOT_APPLICABLE;
            return new Result(topic, promise, ranks, status, time, excuse, "");
        }
        String reason = failed.stream()
                .collect(groupingBy(
                        rank -> verdicts.get(rank).summary(), LinkedHashMap::new, mapping(String::valueOf, toList())))
                .entrySet()
                .stream()
                .map(same -> (same.getValue().size() == 1 ? "rank " : "ranks ") + String.join(", ", same.getValue())
                        + ": " + same.getKey())
                .collect(joining("\n"));
        String trace = verdicts.get(failed.getFirst()).trace();
        return new Result(topic, promise, ranks, Status.FAILED, time, reason, trace);
    }

    static Result notApplicable(Case skipped) {
        return unrun(skipped, skipped.ranks(), Status.NOT_APPLICABLE, "needs " + skipped.ranks() + " ranks");
    }

    static Result unrun(Case skipped, int ranks, Status status, String reason) {
        return new Result(skipped.topic(), skipped.promise(), ranks, status, Duration.ZERO, reason, "");
    }

    static long count(List<Result> results, Status status) {
        return results.stream().filter(result -> result.status == status).count();
    }

    String name() {
        return topic + ": " + promise;
    }
}
