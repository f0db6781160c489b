package io.ccl4j.benchmarks.compare;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * The processor and its caches, as Linux describes them.
 *
 * @param root the folder that holds {@code proc} and {@code sys}
 */
record Machine(Path root) {
    private static final Pattern CPU_LIST = Pattern.compile("\\d{1,5}(-\\d{1,5})?(,\\d{1,5}(-\\d{1,5})?)*");

    /** Reads a list such as {@code 0,4-7}. Any other text gives no CPUs. */
    static BitSet cpus(String list) {
        var cpus = new BitSet();
        if (!CPU_LIST.matcher(list).matches()) return cpus;
        for (String range : list.split(",", -1)) {
            String[] ends = range.split("-", -1);
            int last = Integer.parseInt(ends[ends.length - 1]);
            for (int cpu = Integer.parseInt(ends[0]); cpu <= last; cpu++) cpus.set(cpu);
        }
        return cpus;
    }

    /** Writes a list such as {@code 0,4-7}. */
    static String list(BitSet cpus) {
        List<String> ranges = new ArrayList<>();
        for (int first = cpus.nextSetBit(0); first >= 0; ) {
            int last = cpus.nextClearBit(first) - 1;
            ranges.add(first == last ? String.valueOf(first) : first + "-" + last);
            first = cpus.nextSetBit(last + 1);
        }
        return String.join(",", ranges);
    }

    /** The CPUs on which this process may run. */
    BitSet allowedCpus() throws IOException {
        return cpus(field("proc/self/status", "Cpus_allowed_list").orElse(""));
    }

    String processor() throws IOException {
        return field("proc/cpuinfo", "model name").orElse(System.getProperty("os.arch") + " processor");
    }

    /** Says in sentences which of these CPUs share a cache. */
    String caches(BitSet cpus) throws IOException {
        Map<String, Set<BitSet>> groupsByLevel = new TreeMap<>();
        for (int cpu : cpus.stream().toArray()) {
            Path folder = root.resolve("sys/devices/system/cpu/cpu" + cpu + "/cache");
            if (!Files.isDirectory(folder)) continue;
            try (DirectoryStream<Path> caches = Files.newDirectoryStream(folder, "index*")) {
                for (Path cache : caches) {
                    BitSet sharers = cpus(read(cache.resolve("shared_cpu_list")));
                    sharers.and(cpus);
                    groupsByLevel
                            .computeIfAbsent(read(cache.resolve("level")), _ -> new LinkedHashSet<>())
                            .add(sharers);
                }
            }
        }
        if (groupsByLevel.isEmpty()) return "Linux does not say which CPUs share a cache.";
        return groupsByLevel.entrySet().stream()
                .map(level -> "L" + level.getKey() + " is " + sharing(level.getValue()))
                .collect(joining("; ", "Of their caches, ", "."));
    }

    private static String sharing(Set<BitSet> groups) {
        if (groups.stream().allMatch(group -> group.cardinality() == 1)) return "not shared";
        return groups.stream().map(Machine::list).collect(joining(" and within ", "shared within CPUs ", ""));
    }

    private Optional<String> field(String file, String name) throws IOException {
        return Files.readAllLines(root.resolve(file)).stream()
                .filter(line -> line.startsWith(name))
                .map(line -> line.substring(line.indexOf(':') + 1).strip())
                .findFirst();
    }

    private static String read(Path file) throws IOException {
        return Files.readString(file).strip();
    }
}
