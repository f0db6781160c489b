package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.stream.Stream;

/**
 * A program may use the Vector API without asking for it. The module makes a JVM start slowly, and rules out the AOT
 * cache, so it is left out where a short search shows that no class or source file names it.
 */
final class VectorApi {
    private static final String MODULE = "jdk.incubator.vector";
    private static final String PACKAGE = "jdk/incubator/vector";

    /** The JVM has no option that turns this warning off, so the launcher filters it out. */
    static final String WARNING = "WARNING: Using incubator modules: " + MODULE;

    /** Reading more would take longer than the module costs. */
    static final int MOST_BYTES = 16 << 20;

    /** What it costs to look at a file, counted in bytes read. */
    private static final int FILE_BYTES = 2 << 10;

    private int budget = MOST_BYTES;

    private VectorApi() {}

    /** The options for the JVM and the compiler of a program with this class path. */
    static List<String> optionsFor(ClassPath path) throws IOException {
        List<Path> own = ClassPath.ofThisJvm().entries();
        var search = new VectorApi();
        for (Path entry : path.entries()) {
            if (!own.contains(entry) && search.mayBeNamedIn(entry)) return List.of("--add-modules=" + MODULE);
        }
        return List.of();
    }

    private boolean mayBeNamedIn(Path entry) {
        try {
            return Files.isDirectory(entry) ? mayBeNamedInFolder(entry) : Files.exists(entry) && mayBeNamedInJar(entry);
        } catch (IOException | UncheckedIOException unreadable) {
            return true;
        }
    }

    private boolean mayBeNamedInFolder(Path folder) throws IOException {
        try (Stream<Path> tree = Files.walk(folder, FileVisitOption.FOLLOW_LINKS)) {
            for (var files = tree.iterator(); files.hasNext() && budget > 0; budget -= FILE_BYTES) {
                Path file = files.next();
                if (isCode(file.toString()) && Files.isRegularFile(file) && isNamedIn(Files.newInputStream(file))) {
                    return true;
                }
            }
        }
        return budget <= 0;
    }

    private boolean mayBeNamedInJar(Path file) throws IOException {
        try (var jar = new JarFile(file.toFile(), false)) {
            Manifest manifest = jar.getManifest();
            if (manifest != null && manifest.getMainAttributes().containsKey(Attributes.Name.CLASS_PATH)) return true;
            for (JarEntry entry : Collections.list(jar.entries())) {
                if (budget <= 0 || (isCode(entry.getName()) && isNamedIn(jar.getInputStream(entry)))) return true;
            }
        }
        return budget <= 0;
    }

    private static boolean isCode(String name) {
        return name.endsWith(".class") || name.endsWith(".java");
    }

    private boolean isNamedIn(InputStream file) throws IOException {
        try (file) {
            String text = new String(file.readNBytes(budget), ISO_8859_1);
            budget -= text.length() + FILE_BYTES;
            return text.contains(MODULE) || text.contains(PACKAGE);
        }
    }
}
