package io.ccl4j.benchmarks.compare;

import static io.ccl4j.benchmarks.compare.Rows.GLOO;
import static io.ccl4j.benchmarks.compare.Rows.MPI;

import java.util.List;
import java.util.function.ToDoubleFunction;

/** The README's figures. Each is the whole range of a fixed set of rows, so that none can be chosen afterwards. */
record Headline(List<Outcome> outcomes) {
    private static final String LARGE = "/\\d+[KM]iB";
    private static final String COLLECTIVES = "shm/(broadcast|all-gather|reduce-scatter|all-to-all)/.*";

    String text(String conditions) {
        long targets = outcomes.stream()
                .filter(each -> each.hasTarget() && (each.isMeasured() || each.failures() > 0))
                .count();
        long met = outcomes.stream()
                .filter(each -> each.hasTarget() && each.isMeasured() && !each.isMissed())
                .count();
        List<String> lines = List.of(
                conditions,
                "",
                "| Two ranks on one host | ccl4j's speed | Against |",
                "|---|---|---|",
                speed("send/recv, 64 KiB to 64 MiB", "shm/ping-pong" + LARGE, MPI),
                speed("all-reduce, 64 KiB to 64 MiB", "shm/all-reduce" + LARGE, MPI),
                speed("broadcast, all-gather, reduce-scatter and all-to-all, 1 MiB", COLLECTIVES, MPI),
                speed("send/recv and all-reduce, 8 bytes", "shm/.*/8B", MPI),
                speed("the same after ten seconds of warm-up instead of one", "warm/.*/8B", MPI),
                speed("send/recv and all-reduce of Java arrays, 1 and 64 MiB", "heap/.*", MPI),
                speed("send/recv and all-reduce over TCP, 1 and 64 MiB", "tcp/.*" + LARGE, GLOO),
                speed("a new process's first 1,000 all-reduces of 64 KiB", "cold/all-reduce/.*", MPI),
                speed("launching a program that meets at a barrier", "cold/launch", MPI),
                "",
                "Below 1x ccl4j is the slower one.",
                "On hccl, an operation adds %s to the vendor's calls after one second of warm-up, and %s after ten."
                        .formatted(added("hccl/checks-on"), added("warm/hccl")),
                "Of the %d targets that were measured, %d are met.".formatted(targets, met));
        return String.join("\n", lines) + "\n";
    }

    private String speed(String work, String rows, String against) {
        return "| %s | %s | %s |".formatted(work, range(rows, against, Outcome::speed, "x"), against);
    }

    private String added(String row) {
        return range(row, "C", Outcome::result, " µs");
    }

    private String range(String rows, String against, ToDoubleFunction<Outcome> figure, String unit) {
        List<Outcome> chosen =
                outcomes.stream().filter(each -> each.row().is(rows, against)).toList();
        if (chosen.isEmpty() || !chosen.stream().allMatch(Outcome::isMeasured)) return "(not measured)";
        var figures = chosen.stream().mapToDouble(figure).summaryStatistics();
        String least = Target.number(figures.getMin(), 2) + unit;
        String most = Target.number(figures.getMax(), 2) + unit;
        return least.equals(most) ? least : least + " to " + most;
    }
}
