package io.ccl4j.benchmarks.compare;

import java.util.List;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.stream.DoubleStream;

/** Draws how many times as fast ccl4j is as its peers, wins and losses alike, on a logarithmic scale. */
final class Chart {
    private record Panel(String title, String rows, String against) {
        boolean shows(Outcome outcome) {
            return outcome.isMeasured() && outcome.row().is(rows, against);
        }
    }

    private static final List<List<Panel>> COLUMNS = List.of(
            List.of(
                    new Panel("Open MPI, after 1 s of warm-up", "shm/.*", Rows.MPI),
                    new Panel("Open MPI, after 10 s of warm-up", "warm/[^/]*/[^/]*", Rows.MPI)),
            List.of(
                    new Panel("Open MPI, from a cold start", "cold/.*", Rows.MPI),
                    new Panel("Open MPI, with ccl4j on Java arrays", "heap/.*", Rows.MPI),
                    new Panel("Gloo, TCP", "tcp/.*MiB", Rows.GLOO),
                    new Panel("a plain copy, format casts", "(cast|cold)/.*x11008", Rows.COPY)));

    private static final int COLUMN = 440;
    private static final int MARGIN = 20;
    private static final int LINE = 20;
    private static final int TOP = 56;

    /** Where the labels end, and the room for bars after them, with a value at either end. */
    private static final int LABELS = 160;

    private static final int BARS = 225;

    /** The width of a value, which follows its bar unless it would cover the ring. */
    private static final int VALUE = 40;

    private static final String FASTER = "#1f6feb";
    private static final String SLOWER = "#d1600f";

    private final StringBuilder shapes = new StringBuilder();
    private final List<Outcome> outcomes;
    private final double pixelsPerLog;
    private final double even;

    private Chart(List<Outcome> outcomes) {
        this.outcomes = outcomes;
        var logs = outcomes.stream()
                .filter(outcome -> COLUMNS.stream().flatMap(List::stream).anyMatch(panel -> panel.shows(outcome)))
                .flatMapToDouble(each -> DoubleStream.concat(DoubleStream.of(each.speed()), limit(each).stream()))
                .map(Math::log)
                .summaryStatistics();
        double least = Math.min(0, logs.getMin());
        pixelsPerLog = BARS / (Math.max(1, logs.getMax()) - least);
        even = LABELS + 8 - least * pixelsPerLog;
    }

    static String of(List<Outcome> outcomes) {
        return new Chart(outcomes).draw();
    }

    /** How many times as fast as the same peer bare C is, if it did the same work. */
    private OptionalDouble limit(Outcome outcome) {
        return outcomes.stream()
                .filter(each -> each.isMeasured() && each.row().is(outcome.row().name(), Rows.BARE_C))
                .mapToDouble(bare -> outcome.theirs() / bare.theirs())
                .findFirst();
    }

    private String draw() {
        int height = TOP;
        for (int column = 0; column < COLUMNS.size(); column++) {
            int y = TOP;
            for (Panel panel : COLUMNS.get(column)) {
                List<Outcome> bars = outcomes.stream().filter(panel::shows).toList();
                if (!bars.isEmpty()) y = panel(panel.title, bars, MARGIN + column * COLUMN, y);
            }
            height = Math.max(height, y);
        }
        return String.format(
                Locale.ROOT, """
                <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %1$d %2$d" width="%1$d" height="%2$d" \
                font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328" role="img">
                <title>How many times as fast ccl4j is as its peers</title>
                <rect width="%1$d" height="%2$d" rx="6" fill="#fff"/>
                <text x="%3$d" y="28" font-size="16" font-weight="bold">How many times as fast ccl4j is</text>
                <text x="%3$d" y="46" fill="#59636e">Two ranks, on a logarithmic scale. Left of the line ccl4j is \
                slower. A ring marks bare C with no checks, as the limit.</text>
                %4$s</svg>
                """, 2 * MARGIN + COLUMNS.size() * COLUMN, height + MARGIN / 2, MARGIN, shapes);
    }

    /** Returns where the panel ends. */
    private int panel(String title, List<Outcome> bars, int x, int y) {
        add("<text x=\"%d\" y=\"%d\" font-size=\"13\" font-weight=\"bold\">Against %s</text>", x, y + LINE, title);
        int top = y + LINE + 8;
        for (int i = 0; i < bars.size(); i++) bar(bars.get(i), x, top + i * LINE);
        add("<path d=\"M%.1f %dv%d\" stroke=\"#59636e\"/>", x + even, top, bars.size() * LINE);
        return top + bars.size() * LINE + 4;
    }

    private void bar(Outcome outcome, int x, int y) {
        double speed = outcome.speed();
        double length = Math.log(speed) * pixelsPerLog;
        add("<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>", x + LABELS, y + 14, label(outcome.row()));
        add(
                "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"14\" fill=\"%s\"/>",
                x + even + Math.min(0, length), y + 3, Math.abs(length), speed < 1 ? SLOWER : FASTER);
        String value = String.format(Locale.ROOT, speed < 1 ? "%.2f" : speed < 10 ? "%.1f" : "%.0f", speed);
        double end = Math.max(0, length);
        OptionalDouble limit = limit(outcome);
        if (limit.isPresent()) {
            double mark = Math.log(limit.getAsDouble()) * pixelsPerLog;
            add("<circle cx=\"%.1f\" cy=\"%d\" r=\"3.5\" fill=\"#fff\" stroke=\"#1f2328\"/>", x + even + mark, y + 10);
            if (mark < end + VALUE) end = Math.max(end, mark + 3);
        }
        add("<text x=\"%.1f\" y=\"%d\">%sx</text>", x + even + end + 5, y + 14, value);
    }

    /** For {@code shm/ping-pong/64KiB}, "send/recv, 64 KiB". */
    private static String label(Row row) {
        String[] parts = row.name().split("/", -1);
        boolean cold = row.section().equals("cold");
        return switch (parts[1]) {
            case "launch" -> "launch to exit";
            case "to-nz", "from-nz" -> parts[1].replace("-nz", " NZ") + (cold ? ", first call" : "");
            default ->
                cold
                        ? "first 1,000 all-reduces"
                        : parts[1].replace("ping-pong", "send/recv") + ", " + parts[2].replaceFirst("^\\d+", "$0 ");
        };
    }

    @SuppressWarnings("AnnotateFormatMethod") // the annotation would be a dependency
    private void add(String shape, Object... values) {
        shapes.append(String.format(Locale.ROOT, shape, values)).append('\n');
    }
}
