package io.ccl4j.benchmarks.compare;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.List;

/** The conditions of a run, in the sentences that go with its figures. */
record Setup(Machine machine, BitSet cpus, Contenders contenders, boolean isInterleaved) {
    String summary() throws IOException {
        List<String> options = contenders.jvmOptions();
        return "Measured on %d CPUs of type %s, with JDK %d and %s."
                .formatted(
                        cpus.cardinality(),
                        machine.processor(),
                        Runtime.version().feature(),
                        options.isEmpty() ? "its default settings" : "the options `" + String.join(" ", options) + "`");
    }

    String details(int rounds, int millis) throws IOException {
        return """
                %s
                The programs %s CPUs %s. %s
                The peers are Open MPI %s and PyTorch %s.
                Rounds: %d, each with %d ms of warm-up and %d ms of %s.
                """.formatted(
                        summary(),
                        contenders.isPinned() ? "are pinned to" : "may use",
                        Machine.list(cpus),
                        machine.caches(cpus),
                        version("openmpi"),
                        version("pytorch"),
                        rounds,
                        Run.WARM_UP_MILLIS,
                        millis,
                        isInterleaved ? "interleaved passes" : "passes");
    }

    /** A conda prefix has a file {@code NAME-VERSION-BUILD.json} for each of its packages. */
    private String version(String name) throws IOException {
        Path records = contenders.peers().resolve("conda-meta");
        if (Files.isDirectory(records)) {
            try (DirectoryStream<Path> found = Files.newDirectoryStream(records, name + "-[0-9]*.json")) {
                for (Path record : found)
                    return records.relativize(record).toString().split("-", -1)[1];
            }
        }
        return "(version unknown)";
    }
}
