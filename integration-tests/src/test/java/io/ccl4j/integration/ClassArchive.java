package io.ccl4j.integration;

import io.ccl4j.conformance.RankMain;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A class-data archive of the all-in-one JAR, made once by a short job. It takes a third off the start of a rank. */
final class ClassArchive {
    /** A JVM that cannot use the archive starts without it, and must not say so in the output that tests read. */
    static final List<String> OPTIONS = List.of("-XX:SharedArchiveFile=" + make(), "-Xlog:cds*=off,aot*=off");

    private ClassArchive() {}

    private static Path make() {
        try {
            Path folder = Files.createTempDirectory(Path.of(Ccl4j.JAR).getParent(), "class-archive");
            Path archive = folder.resolve("ranks.jsa");
            Ccl4j job = new Ccl4j(folder)
                    .on(Setup.CANN_9)
                    .set("CCL4J_EMULATOR_LOG", folder.resolve("calls"))
                    .set("WORLD_SIZE", 2)
                    .set("MASTER_ADDR", Worker.LOOPBACK)
                    .set("MASTER_PORT", Crew.freePort());
            try (var first = job.set("RANK", 0).java(rank());
                    var second = job.set("RANK", 1).java(rank("-XX:ArchiveClassesAtExit=" + archive))) {
                first.await();
                second.await();
            }
            return archive;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The archive serves only class paths that begin with this one, so it has nothing but the JAR. */
    private static List<String> rank(String... options) {
        List<String> line = new ArrayList<>(Ccl4j.LEAN_JVM);
        line.addAll(List.of(options));
        line.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-cp", Ccl4j.JAR, RankMain.class.getName()));
        line.addAll(List.of("--filter", "^send: 31x31|^batch|^all.*every arrangement|too short"));
        return line;
    }
}
