package io.ccl4j.cli;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.FileSystemNotFoundException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Decides whether a job's JVM options and class path go with the {@link AotCache}. */
final class AotCompatibility {
    /** Where the all-in-one JAR has its classes, its native libraries and its list of backends. */
    private static final List<String> OWN_PLACES =
            List.of("io/ccl4j", "META-INF/ccl4j", "META-INF/services/io.ccl4j.spi.Backend");

    /** The variables from which a JVM takes further options. */
    private static final List<String> VARIABLES = List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS");

    /**
     * The options that are known to be harmless. With some others a JVM does not start, and with many it refuses the
     * cache and then does without the JDK's own class archive too. A heap of 32 GiB is one of those.
     */
    private static final String HARMLESS = String.join(
            "|",
            "-D(?!jdk[.]|java[.]system[.]class[.]loader|java[.]lang[.]).*",
            "-Xm[sx](([12]?[0-9]|30)[gG]|[12]?[0-9]{1,4}[mM])",
            "-Xss.*|-[ed]a(:.*)?|-verbose:(gc|class)|-Xlog:(gc|class).*",
            "-XX:[+]Use(Serial|Parallel|G1)GC",
            "-XX:(TieredStopAtLevel|MaxDirectMemorySize|ActiveProcessorCount)=.*");

    private AotCompatibility() {}

    /** Whether an entry of a JAR is a file with a name that is ccl4j's to give, unlike that of a manifest. */
    static boolean isOwn(String name) {
        for (String place : OWN_PLACES) {
            if (name.startsWith(place)) return !name.endsWith("/");
        }
        return false;
    }

    static boolean allows(List<String> jvmOptions, Map<String, String> environment) {
        List<String> options = new ArrayList<>(jvmOptions);
        for (String variable : VARIABLES) {
            String value = environment.getOrDefault(variable, "").strip();
            if (!value.isEmpty()) options.addAll(List.of(value.split("\\s+")));
        }
        return options.isEmpty()
                || options.stream().allMatch(Pattern.compile(HARMLESS).asMatchPredicate());
    }

    /**
     * Whether a class path has, ahead of ccl4j's {@code jar}, its own version of one of that JAR's files, which the
     * cache would hide. A path that cannot be read is taken to have one.
     */
    static boolean replacesFiles(ClassPath path, Path jar) {
        try (var own = new ZipFile(jar.toFile())) {
            Deque<Path> unread = new ArrayDeque<>(path.entries());
            Set<Path> seen = new HashSet<>();
            for (Path entry = unread.poll(); entry != null; entry = unread.poll()) {
                if (!Files.exists(entry) || !seen.add(entry.toRealPath())) continue;
                if (Files.isSameFile(entry, jar)) break;
                List<String> names = Files.isDirectory(entry) ? namesInFolder(entry) : namesInJar(entry, unread);
                for (String name : names) {
                    if (own.getEntry(name) != null) return true;
                }
            }
            return false;
        } catch (IOException | UncheckedIOException | IllegalArgumentException | FileSystemNotFoundException e) {
            return true;
        }
    }

    private static List<String> namesInFolder(Path folder) throws IOException {
        List<String> names = new ArrayList<>();
        for (String place : OWN_PLACES) {
            if (!Files.exists(folder.resolve(place))) continue;
            try (Stream<Path> tree = Files.walk(folder.resolve(place), FileVisitOption.FOLLOW_LINKS)) {
                tree.filter(Files::isRegularFile)
                        .forEach(file -> names.add(folder.relativize(file).toString()));
            }
        }
        return names;
    }

    /** Also puts what the manifest adds to the class path at the head of {@code unread}. */
    private static List<String> namesInJar(Path file, Deque<Path> unread) throws IOException {
        try (var jar = new JarFile(file.toFile(), false)) {
            Manifest manifest = jar.getManifest();
            String more = manifest == null ? null : manifest.getMainAttributes().getValue(Attributes.Name.CLASS_PATH);
            if (more != null && !more.isBlank()) {
                URI base = file.toRealPath().toUri();
                for (String url : List.of(more.strip().split(" +")).reversed()) unread.push(Path.of(base.resolve(url)));
            }
            return jar.stream()
                    .map(ZipEntry::getName)
                    .filter(AotCompatibility::isOwn)
                    .toList();
        }
    }
}
