package io.ccl4j.benchmarks.compare;

import static io.ccl4j.benchmarks.compare.Rows.GLOO;
import static io.ccl4j.benchmarks.compare.Rows.MPI;

import java.util.List;
import java.util.function.ToDoubleFunction;

/** The README's figures. Each is the whole range of a fixed set of rows, so that none can be chosen afterwards. */
record Headline(List<Outcome> outcomes) {
    private static final String MIDDLE = "/(64KiB|1MiB)";
    private static final String COLLECTIVES = "/(broadcast|all-gather|reduce-scatter|all-to-all)/.*";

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
                "| ccl4j's speed, with two ranks on one host | After 1 s of warm-up | After 10 s | Against |",
                "|---|---|---|---|",
                speed("send/recv, 64 MiB", "shm/ping-pong/64MiB", "", MPI),
                speed("all-reduce, 64 MiB", "shm/all-reduce/64MiB", "", MPI),
                speed("send/recv, 64 KiB and 1 MiB", "shm/ping-pong" + MIDDLE, "warm/ping-pong" + MIDDLE, MPI),
                speed("all-reduce, 64 KiB and 1 MiB", "shm/all-reduce" + MIDDLE, "warm/all-reduce" + MIDDLE, MPI),
                speed(
                        "broadcast, all-gather, reduce-scatter and all-to-all, 1 MiB",
                        "shm" + COLLECTIVES,
                        "warm" + COLLECTIVES,
                        MPI),
                speed("send/recv and all-reduce, 8 bytes", "shm/.*/8B", "warm/.*/8B", MPI),
                speed("the same on Java arrays, 1 MiB", "heap/.*/1MiB", "warm/heap/.*", MPI),
                speed("the same on Java arrays, 64 MiB", "heap/.*/64MiB", "", MPI),
                speed("the same over TCP, 1 MiB", "tcp/.*/1MiB", "warm/tcp/.*", GLOO),
                speed("the same over TCP, 64 MiB", "tcp/.*/64MiB", "", GLOO),
                "",
                "Below 1x ccl4j is the slower one.",
                "A new process's first 1,000 all-reduces of 64 KiB take %s Open MPI's time, and a launch takes %s that of `mpirun`."
                        .formatted(
                                range("cold/all-reduce/.*", MPI, Outcome::result, "x"),
                                range("cold/launch", MPI, Outcome::result, "x")),
                "On hccl, a blocking call adds %s to the vendor's calls after one second of warm-up, and %s after ten."
                        .formatted(added("hccl/checks-on"), added("warm/hccl")),
                "Of the %d targets that were measured, %d are met.".formatted(targets, met));
        return String.join("\n", lines) + "\n";
    }

    /** Long calls have no {@code warmRows}. */
    private String speed(String work, String rows, String warmRows, String against) {
        String warm = warmRows.isEmpty() ? "" : range(warmRows, against, Outcome::speed, "x");
        return "| %s | %s | %s | %s |".formatted(work, range(rows, against, Outcome::speed, "x"), warm, against);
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
