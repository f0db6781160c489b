package io.ccl4j.integration.api;

import java.io.IOException;
import java.io.InputStream;
import java.lang.module.ModuleDescriptor;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.stream.Stream;

/** The API that one built module exports, beside the record of it in the module's folder. */
record PublicApi(Path file, Set<String> recorded, SortedSet<String> present) {
    private static final String FILE = "public-api.txt";

    /** Interfaces that ccl4j alone implements, and which may therefore gain abstract methods. */
    private static final Set<String> NOT_FOR_IMPLEMENTING = Set.of(
            "io.ccl4j.Work",
            "io.ccl4j.Pending",
            "io.ccl4j.OperationRecord",
            "io.ccl4j.spi.HostLinks",
            "io.ccl4j.spi.Launch");

    /** The API of each module under the root that has one, or once had. */
    static List<PublicApi> ofModulesIn(Path root) throws IOException, ClassNotFoundException {
        List<PublicApi> all = new ArrayList<>();
        try (DirectoryStream<Path> folders = Files.newDirectoryStream(root, Files::isDirectory)) {
            for (Path folder : folders) {
                PublicApi api = of(folder, PublicApi.class.getClassLoader());
                if (!api.recorded.isEmpty() || !api.present.isEmpty()) all.add(api);
            }
        }
        return all;
    }

    static PublicApi of(Path module, ClassLoader loader) throws IOException, ClassNotFoundException {
        Path file = module.resolve(FILE);
        Set<String> recorded = new TreeSet<>(Files.exists(file) ? Files.readAllLines(file) : List.of());
        recorded.remove("");
        return new PublicApi(file, recorded, exported(module.resolve("target/classes"), loader));
    }

    private static SortedSet<String> exported(Path classes, ClassLoader loader)
            throws IOException, ClassNotFoundException {
        SortedSet<String> lines = new TreeSet<>();
        Path descriptor = classes.resolve("module-info.class");
        if (!Files.exists(descriptor)) return lines;
        ModuleDescriptor module;
        try (InputStream in = Files.newInputStream(descriptor)) {
            module = ModuleDescriptor.read(in);
        }
        for (ModuleDescriptor.Exports exports : module.exports()) {
            if (exports.isQualified()) continue;
            lines.add("module " + module.name() + ": exports " + exports.source());
            Path folder = classes.resolve(exports.source().replace('.', '/'));
            try (DirectoryStream<Path> files = Files.newDirectoryStream(folder, "*.class")) {
                for (Path file : files) {
                    String name = file.getFileName().toString().replaceFirst("\\.class$", "");
                    lines.addAll(Signatures.of(Class.forName(exports.source() + "." + name, false, loader)));
                }
            }
        }
        return lines;
    }

    /** The changes that would break code written against the record. */
    List<String> breaks() {
        Stream<String> gone = recorded.stream()
                .filter(line -> !present.contains(line) && !present.contains(loosened(line)))
                .map(line -> "gone or changed: " + line);
        Stream<String> demanded = present.stream()
                .filter(line -> line.contains(" abstract ") && line.contains("(") && !recorded.contains(line))
                .filter(line -> recorded.contains(line.replaceFirst(": .*", ": " + Signatures.EXTENSIBLE)))
                .filter(line -> !NOT_FOR_IMPLEMENTING.contains(line.replaceFirst(": .*", "")))
                .map(line -> "new, and existing implementations lack it: " + line);
        return Stream.concat(gone, demanded).toList();
    }

    private static String loosened(String line) {
        return line.replaceFirst(" (abstract|final) ", " ");
    }

    /** Brings the record up to date, unless that would hide a break. */
    void save() throws IOException {
        if (!breaks().isEmpty()) throw new IllegalStateException(complaint());
        Files.write(file, present);
    }

    String complaint() {
        return "The public API can only grow, but against " + file.normalize() + ":\n  " + String.join("\n  ", breaks())
                + "\nUndo the change. If what it breaks was never released, edit that file to match.";
    }
}
