package io.ccl4j.cli;

import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.config.Pods;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that make a command span hosts. In a pod, its operator's variables give their defaults. */
final class HostOptions {
    /** An IPv6 address needs brackets if a port follows it. */
    private static final Pattern HOST_AND_PORT =
            Pattern.compile("([\\w.-]+|\\[[\\w:.%]+])(?::(\\d{1,5}))?|(\\p{XDigit}*:\\p{XDigit}*:[\\p{XDigit}:.]*)");

    @Option(
            names = "--nnodes",
            paramLabel = "N",
            description = "The number of hosts, each of which runs this command. Default: the job's pods, else 1.")
    private @Nullable Integer nodes;

    @Option(names = "--node-rank", paramLabel = "R", description = "This host's number, from 0.")
    private @Nullable Integer node;

    @Option(names = "--master", paramLabel = "HOST:PORT", description = "Where the hosts meet, on host 0.")
    private @Nullable String master;

    /** This host's place in a job of several. */
    record Place(int nodes, int node, String master, int port) {}

    /** Empty for a job on this host alone. */
    Optional<Place> place(Map<String, String> environment) {
        try {
            return place(Options.of(environment));
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()), e);
        }
    }

    /** How many ranks the operator wants in each pod: a number, or one of torchrun's words. */
    static Optional<String> ranksEach(Map<String, String> environment) {
        try {
            return Pods.of(Options.of(environment)).flatMap(Pods::ranksEach);
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()), e);
        }
    }

    private Optional<Place> place(Options variables) {
        boolean isAllGiven = nodes != null && (nodes == 1 || (node != null && master != null));
        Optional<Pods> pods = isAllGiven ? Optional.empty() : Pods.of(variables);
        if (nodes == null && pods.isEmpty() && (node != null || master != null)) {
            throw new UsageException("--node-rank and --master need --nnodes");
        }
        int count = nodes != null ? nodes : pods.map(Pods::count).orElse(1);
        if (count < 1 || count > Options.MOST_RANKS) {
            throw new UsageException("--nnodes must be from 1 to %d, not %d".formatted(Options.MOST_RANKS, count));
        }
        String why =
                nodes != null ? "--nnodes " + count : pods.map(Pods::source).orElse("");
        int own = node != null
                ? node
                : count == 1 ? 0 : defaultNode(pods, variables).orElseThrow(() -> needs(why, "--node-rank R"));
        if (own < 0 || own >= count) {
            throw new UsageException("--node-rank must be from 0 to %d, not %d".formatted(count - 1, own));
        }
        if (count == 1) return Optional.empty();
        int port = pods.isPresent()
                ? pods.get().port()
                : variables.number(Options.MASTER_PORT, 1, 65_535).orElse(Options.USUAL_PORT);
        if (master != null) return Optional.of(at(master, count, own, port));
        String host = pods.flatMap(Pods::master)
                .or(() -> variables.get(Options.MASTER_ADDR))
                .orElseThrow(() -> needs(why, "--master HOST:PORT"));
        return Optional.of(new Place(count, own, host, port));
    }

    private static OptionalInt defaultNode(Optional<Pods> pods, Options variables) {
        if (pods.isPresent() && pods.get().index().isPresent())
            return pods.get().index();
        return Stream.of("NODE_RANK", "SLURM_NODEID", "JOB_COMPLETION_INDEX")
                .filter(variables::has)
                .findFirst()
                .map(name -> variables.number(name, 0, Integer.MAX_VALUE))
                .orElse(OptionalInt.empty());
    }

    private static Place at(String text, int count, int own, int usualPort) {
        Matcher parts = HOST_AND_PORT.matcher(text.strip());
        int port = !parts.matches() ? 0 : parts.group(2) == null ? usualPort : Integer.parseInt(parts.group(2));
        if (port < 1 || port > 65_535) {
            throw new UsageException(
                    "--master must be HOST:PORT, such as node01:29500 or [fd00::1]:29500, not '" + text + "'");
        }
        return new Place(count, own, parts.group(1) != null ? parts.group(1) : parts.group(3), port);
    }

    private static UsageException needs(String why, String option) {
        return new UsageException(
                "a job on several hosts (%s) needs %s; for this host alone, give --nnodes 1".formatted(why, option));
    }
}
