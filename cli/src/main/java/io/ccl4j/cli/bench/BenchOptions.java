package io.ccl4j.cli.bench;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The options that say what to measure. The launcher checks them, and hands them on to each rank. */
public final class BenchOptions {
    private static final Pattern SIZE = Pattern.compile("(\\d{1,18})(?:([KMG])(?:I?B)?|B)?");
    private static final long LARGEST = 1L << 40;
    private static final long DEFAULT_MIN = 8;
    private static final long DEFAULT_MAX = 32 << 20;

    @Parameters(
            paramLabel = "OPERATION",
            description = "send-recv, ping-pong, broadcast, all-reduce, reduce, all-gather, gather, scatter,"
                    + " reduce-scatter, all-to-all or barrier. Default: all of them.")
    private List<String> operations = new ArrayList<>();

    @Option(
            names = {"-b", "--min-bytes"},
            paramLabel = "SIZE",
            description = "The first size, such as 512, 64K, 16M or 1G. Default: 8.")
    private @Nullable String minBytes;

    @Option(
            names = {"-e", "--max-bytes"},
            paramLabel = "SIZE",
            description = "The size not to exceed. Default: 32M.")
    private @Nullable String maxBytes;

    @Option(
            names = {"-f", "--factor"},
            paramLabel = "N",
            description = "Each size is this many times the last. Default: ${DEFAULT-VALUE}.")
    private int factor = 4;

    @Option(
            names = {"-d", "--dtype"},
            paramLabel = "TYPE",
            description = "An integer type, float16, bfloat16, float32 (the default) or float64.")
    private String dtype = "float32";

    @Option(
            names = {"-o", "--op"},
            paramLabel = "OP",
            description = "The reduction: sum (the default), product, min, max or avg.")
    private String op = "sum";

    @Option(
            names = {"-r", "--root"},
            paramLabel = "RANK",
            description = "The root, where there is one. Default: 0.")
    private int root;

    @Option(
            names = "--millis",
            paramLabel = "MS",
            description = "How long to time each size, after as long a warm-up. With 0, and on the emulator, each runs"
                    + " only a few times. Default: ${DEFAULT-VALUE}.")
    private int millis = 100;

    @Option(names = "--json", paramLabel = "FILE", description = "Also write the results here.")
    private @Nullable Path json;

    /** Throws IllegalArgumentException if the options make no sense for this many ranks. */
    public void check(int ranks) {
        plan(ranks);
        if (json == null) return;
        Path folder = json.toAbsolutePath().getParent();
        boolean writable = Files.exists(json)
                ? Files.isWritable(json) && !Files.isDirectory(json)
                : folder != null && Files.isDirectory(folder) && Files.isWritable(folder);
        if (!writable) throw new IllegalArgumentException("--json: cannot write " + json.toAbsolutePath());
    }

    /** The same options as a command line. */
    public List<String> arguments() {
        List<String> arguments = new ArrayList<>(operations);
        arguments.addAll(List.of("-f=" + factor, "-d=" + dtype, "-o=" + op, "-r=" + root, "--millis=" + millis));
        if (minBytes != null) arguments.add("-b=" + minBytes);
        if (maxBytes != null) arguments.add("-e=" + maxBytes);
        if (json != null) arguments.add("--json=" + json);
        return arguments;
    }

    @Nullable
    Path json() {
        return json;
    }

    BenchPlan plan(int ranks) {
        if (root < 0 || root >= ranks) {
            throw new IllegalArgumentException("--root must be from 0 to %d, not %d".formatted(ranks - 1, root));
        }
        if (millis < 0) throw new IllegalArgumentException("--millis must not be negative");
        return new BenchPlan(
                operations(ranks), sizes(), CheckValues.of(dtype, op, ranks), root, Duration.ofMillis(millis));
    }

    private List<BenchOperation> operations(int ranks) {
        List<BenchOperation> chosen = new ArrayList<>(
                operations.isEmpty()
                        ? List.of(BenchOperation.values())
                        : operations.stream()
                                .map(BenchOperation::parse)
                                .distinct()
                                .toList());
        if (ranks == 1 && chosen.remove(BenchOperation.PING_PONG) && !operations.isEmpty()) {
            throw new IllegalArgumentException("ping-pong needs at least 2 ranks");
        }
        return chosen;
    }

    /**
     * The default of a missing bound adapts to the other bound, so that {@code -b 1G} alone means one size and is not
     * an error.
     */
    private List<Long> sizes() {
        if (factor < 2) throw new IllegalArgumentException("--factor must be at least 2, not " + factor);
        long last = maxBytes == null ? DEFAULT_MAX : bytes("--max-bytes", maxBytes);
        long first = minBytes == null ? Math.min(DEFAULT_MIN, last) : bytes("--min-bytes", minBytes);
        if (first > last && maxBytes != null) {
            throw new IllegalArgumentException("--min-bytes %s is above --max-bytes %s".formatted(minBytes, maxBytes));
        }
        List<Long> sizes = new ArrayList<>(List.of(first));
        while (sizes.getLast() <= last / factor) sizes.add(sizes.getLast() * factor);
        return sizes;
    }

    private static long bytes(String option, String text) {
        Matcher size = SIZE.matcher(text.toUpperCase(Locale.ROOT));
        if (size.matches()) {
            int shift = size.group(2) == null ? 0 : 10 * (1 + "KMG".indexOf(size.group(2)));
            long number = Long.parseLong(size.group(1));
            if (number > 0 && number <= LARGEST >> shift) return number << shift;
        }
        throw new IllegalArgumentException(
                "%s must be a size from 1 to 1024G, such as 512, 64K or 16M, not '%s'".formatted(option, text));
    }
}
