package io.ccl4j.cli;

import static java.util.stream.Collectors.joining;

import java.io.File;
import java.io.IOException;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** JARs and folders, in order. */
record ClassPath(List<Path> entries) {
    static ClassPath of(Path... entries) {
        return new ClassPath(List.of(entries));
    }

    /**
     * Reads a path as {@code java} does. Wildcards are expanded here, because the compiler's API does not know them.
     */
    static ClassPath parse(@Nullable String path) throws IOException {
        if (path == null || path.isEmpty()) return of();
        List<Path> entries = new ArrayList<>();
        for (String entry : path.split(File.pathSeparator, -1)) {
            if (entry.equals("*") || entry.endsWith("/*")) {
                entries.addAll(jarsIn(Path.of(entry.substring(0, entry.length() - 1))));
            } else {
                entries.add(Path.of(entry).toAbsolutePath());
            }
        }
        return new ClassPath(entries);
    }

    private static List<Path> jarsIn(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) return List.of();
        List<Path> jars = new ArrayList<>();
        try (DirectoryStream<Path> found = Files.newDirectoryStream(folder.toAbsolutePath(), "*.{jar,JAR}")) {
            found.forEach(jars::add);
        }
        return jars.stream().sorted().toList();
    }

    /** The class path of this command, which holds ccl4j and its backends. */
    static ClassPath ofThisJvm() throws IOException {
        return parse(System.getProperty("java.class.path"));
    }

    ClassPath plus(ClassPath more) {
        return new ClassPath(Stream.concat(entries.stream(), more.entries.stream())
                .distinct()
                .toList());
    }

    /** A loader of these entries and of ccl4j. */
    URLClassLoader open() throws MalformedURLException {
        URL[] urls = new URL[entries.size()];
        for (int i = 0; i < urls.length; i++) urls[i] = entries.get(i).toUri().toURL();
        return new URLClassLoader(urls, ClassPath.class.getClassLoader());
    }

    @Override
    public String toString() {
        return entries.stream().map(Path::toString).collect(joining(File.pathSeparator));
    }
}
