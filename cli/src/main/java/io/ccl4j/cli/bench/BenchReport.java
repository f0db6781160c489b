package io.ccl4j.cli.bench;

import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import io.ccl4j.ProcessGroup;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Prints results as they come, in the columns of nccl-tests, and keeps them for the JSON file. Every line but a row of
 * results starts with #.
 */
final class BenchReport {
    private static final String EMULATED =
            "This is the emulator: the results are checked, but the timings mean nothing.";
    private static final String HEADING = "#%12s %12s %9s %8s %5s %11s %8s %8s %7s";
    private static final String ROW = "%13d %12d %9s %8s %5d %11.2f %8.2f %8.2f %7d";

    private record Row(BenchOperation operation, long bytes, long count, double micros, double busFactor, long wrong) {
        /** In GB/s, of 10^9 bytes. */
        double algorithmBandwidth() {
            return bytes / micros / 1e3;
        }

        double busBandwidth() {
            return algorithmBandwidth() * busFactor;
        }
    }

    private final ProcessGroup world;
    private final BenchPlan plan;
    private final boolean emulated;
    private final Consumer<String> out;
    private final List<Row> rows = new ArrayList<>();

    BenchReport(ProcessGroup world, BenchPlan plan, boolean emulated, Consumer<String> out) {
        this.emulated = emulated;
        this.world = world;
        this.plan = plan;
        this.out = out;
    }

    void begin() {
        print("# backend %s, ranks %d, rank 0 on %s", world.backend(), world.size(), world.device());
        routes().forEach(route -> print("# %s", route));
        if (emulated) print("# %s", EMULATED);
    }

    void begin(BenchOperation operation) {
        List<BenchOperation> all = plan.operations();
        print("#");
        print("# %s (%d of %d)", operation, all.indexOf(operation) + 1, all.size());
        print(HEADING, "size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong");
        print(HEADING, "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "");
    }

    void add(BenchOperation operation, long count, double micros, long wrong) {
        long bytes =
                count * operation.parts(world.size()) * plan.values().type().byteSize();
        Row row = new Row(operation, bytes, count, micros, operation.busFactor(world.size()), wrong);
        rows.add(row);
        print(
                ROW,
                bytes,
                count,
                CheckValues.name(plan.values().type()),
                reduction(operation),
                root(operation),
                micros,
                row.algorithmBandwidth(),
                row.busBandwidth(),
                wrong);
    }

    void end() {
        print("#");
        print("# Out of bounds values : %d %s", wrong(), wrong() == 0 ? "OK" : "FAILED");
        rows.stream()
                .filter(row -> row.bytes > 0)
                .mapToDouble(Row::busBandwidth)
                .average()
                .ifPresent(average -> print("# Avg bus bandwidth    : %.4f", average));
        if (emulated) print("# %s", EMULATED);
    }

    private List<String> routes() {
        return Routes.ofRanks(
                IntStream.range(0, world.size()).mapToObj(world::backendOf).toList());
    }

    long wrong() {
        return rows.stream().mapToLong(Row::wrong).sum();
    }

    String json() {
        var json = new JsonObject();
        json.addProperty("backend", world.backend());
        json.addProperty("ranks", world.size());
        json.addProperty("emulated", emulated);
        if (emulated) json.addProperty("note", EMULATED);
        json.addProperty("wrong", wrong());
        var results = new JsonArray();
        rows.forEach(row -> results.add(json(row)));
        json.add("results", results);
        return new GsonBuilder().setPrettyPrinting().create().toJson(json) + "\n";
    }

    private JsonObject json(Row row) {
        var json = new JsonObject();
        json.addProperty("operation", row.operation.toString());
        json.addProperty("bytes", row.bytes);
        json.addProperty("count", row.count);
        json.addProperty("type", CheckValues.name(plan.values().type()));
        json.addProperty("redop", reduction(row.operation));
        json.addProperty("root", root(row.operation));
        json.addProperty("time_us", row.micros);
        json.addProperty("algbw_gb_s", row.algorithmBandwidth());
        json.addProperty("busbw_gb_s", row.busBandwidth());
        json.addProperty("wrong", row.wrong);
        return json;
    }

    private String reduction(BenchOperation operation) {
        return operation.reduces() ? CheckValues.name(plan.values().op()) : "none";
    }

    private int root(BenchOperation operation) {
        return operation.hasRoot() ? plan.root() : -1;
    }

    @SuppressWarnings("AnnotateFormatMethod") // the annotation would be a dependency
    private void print(String format, Object... arguments) {
        out.accept(String.format(Locale.ROOT, format, arguments).stripTrailing());
    }
}
