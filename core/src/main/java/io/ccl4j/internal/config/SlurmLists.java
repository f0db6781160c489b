package io.ccl4j.internal.config;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the compressed lists in which Slurm describes a job step. */
final class SlurmLists {
    private static final String HOSTS = "SLURM_STEP_NODELIST";
    private static final String HOST_FILE = "SLURM_HOSTFILE";
    private static final String TASKS = "SLURM_STEP_TASKS_PER_NODE";
    private static final String NODE = "SLURM_NODEID";

    private static final Pattern NUMBERS = Pattern.compile("\\[(\\d+)[-,\\d]*]");
    private static final Pattern HOST = Pattern.compile("[\\w.-]+");
    private static final Pattern RUN = Pattern.compile("([1-9]\\d{0,8})(?:\\(x([1-9]\\d{0,8})\\))?");

    private SlurmLists() {}

    /** The host of the step's first task. The step's list is sorted, so it does not tell of tasks that are placed by hand. */
    static Optional<String> firstHost(Options settings) {
        boolean isByHand = settings.get("SLURM_DISTRIBUTION").orElse("").startsWith("arbitrary");
        if (!isByHand) return first(HOSTS, settings);
        return firstInHostFile(settings).or(() -> first("SLURM_ARBITRARY_NODELIST", settings));
    }

    static Optional<String> firstHostOfJob(Options settings) {
        return first("SLURM_JOB_NODELIST", settings);
    }

    private static Optional<String> first(String name, Options settings) {
        return settings.get(name).map(list -> first(list, name, settings));
    }

    /** Of {@code rack[1-2]-node[07,09-12],spare} it is {@code rack1-node07}. */
    private static String first(String list, String name, Options settings) {
        String first = NUMBERS.matcher(list).replaceAll("$1").split("[,*]", -1)[0];
        if (HOST.matcher(first).matches()) return first;
        throw settings.invalid(name, "a list of hosts such as node[01-04,07]");
    }

    private static Optional<String> firstInHostFile(Options settings) {
        Optional<String> file = settings.get(HOST_FILE);
        if (file.isEmpty()) return file;
        try {
            return Files.readAllLines(Path.of(file.get())).stream()
                    .map(line -> line.replaceFirst("#.*", "").strip())
                    .filter(line -> !line.isEmpty())
                    .findFirst()
                    .map(line -> first(line, HOST_FILE, settings));
        } catch (IOException e) {
            throw settings.invalid(
                    HOST_FILE, "a file that every host can read, unless " + Options.MASTER_ADDR + " is set");
        }
    }

    /** This node's entry in a list such as {@code 2(x3),1}, which means 2, 2, 2, 1. */
    static OptionalInt tasksOnThisNode(Options settings) {
        Optional<String> list = settings.get(TASKS);
        OptionalInt node = settings.number(NODE, 0, Integer.MAX_VALUE);
        if (list.isEmpty() || node.isEmpty()) return OptionalInt.empty();
        long nodes = 0;
        for (String entry : list.get().split(",", -1)) {
            Matcher run = RUN.matcher(entry);
            if (!run.matches()) throw settings.invalid(TASKS, "a list of counts such as 2(x3),1");
            nodes += run.group(2) == null ? 1 : Integer.parseInt(run.group(2));
            if (node.getAsInt() < nodes) return OptionalInt.of(Integer.parseInt(run.group(1)));
        }
        throw settings.invalid(NODE, "below " + nodes + ", the number of nodes in " + settings.quote(TASKS));
    }
}
