package io.ccl4j.cli;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Lays a profile of the emulator out in a folder, as the vendor installs its own libraries and headers. */
final class EmulatorInstallation {
    private static final String SCRIPT = "set_env.sh";

    /** Lists what was installed, so that a later installation replaces those files and no others. */
    private static final String MANIFEST = "ccl4j-emulator.files";

    private final EmulatorProfile profile;
    private final Path root;

    private EmulatorInstallation(EmulatorProfile profile, Path root) {
        this.profile = profile;
        this.root = root;
    }

    /** Installs the profile, and returns the script that sets the environment up for it. */
    static Path install(EmulatorProfile profile, Path folder) throws IOException {
        Path root = folder.toAbsolutePath().normalize();
        if (root.toString().contains(":") || root.toString().contains(";")) {
            throw new UsageException(
                    "LD_LIBRARY_PATH cannot name %s, which has a colon or a semicolon".formatted(root));
        }
        if (Files.exists(root) && !Files.isDirectory(root)) throw new UsageException(root + " is not a folder");
        new EmulatorInstallation(profile, root).install();
        return root.resolve(SCRIPT);
    }

    private void install() throws IOException {
        List<String> files = profile.files();
        Map<String, String> links = links(files);
        List<String> names = Stream.of(files, links.keySet(), List.of(SCRIPT))
                .flatMap(each -> each.stream())
                .toList();
        makeRoomFor(names);
        Files.write(Files.createDirectories(root).resolve(MANIFEST), names);
        for (String file : files) {
            Files.createDirectories(Objects.requireNonNull(root.resolve(file).getParent()));
            try (InputStream in = profile.open(file)) {
                Files.copy(in, root.resolve(file));
            }
        }
        for (var link : links.entrySet())
            Files.createSymbolicLink(root.resolve(link.getKey()), Path.of(link.getValue()));
        Files.writeString(root.resolve(SCRIPT), script());
    }

    /** A linker looks for a library without its version, and NCCL's users look in {@code lib}. */
    private Map<String, String> links(List<String> files) {
        Map<String, String> links = new TreeMap<>();
        for (String file : files) {
            String unversioned = file.replaceFirst("\\.so\\.\\d+$", ".so");
            if (!unversioned.equals(file)) links.put(unversioned, file.substring(file.lastIndexOf('/') + 1));
        }
        if (profile.isCuda()) links.put("lib", "lib64");
        return links;
    }

    private void makeRoomFor(List<String> names) throws IOException {
        Path manifest = root.resolve(MANIFEST);
        List<Path> earlier = (Files.exists(manifest) ? Files.readAllLines(manifest) : List.<String>of())
                .stream()
                        .map(name -> root.resolve(name).normalize())
                        .filter(file -> file.startsWith(root) && !file.equals(root))
                        .toList();
        for (String name : names) {
            Path file = root.resolve(name);
            if (Files.exists(file, NOFOLLOW_LINKS) && !earlier.contains(file)) {
                throw new UsageException(file + " is in the way, and is not the emulator's; choose another folder");
            }
        }
        for (Path file : earlier) Files.deleteIfExists(file);
    }

    private String script() {
        List<String> homes = profile.isCuda()
                ? List.of("CUDA_HOME", "NCCL_HOME")
                : List.of("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME");
        return "# Source this file to build and run programs on the ccl4j emulator, profile %s.\n"
                        .formatted(profile.name())
                + homes.stream()
                        .map(name -> "export " + name + "=" + quoted(root) + "\n")
                        .collect(joining())
                + prepend("LD_LIBRARY_PATH", "lib64")
                + prepend("LIBRARY_PATH", "lib64")
                + prepend("CPATH", "include");
    }

    private String prepend(String variable, String folder) {
        return "export %1$s=%2$s\"${%1$s:+:$%1$s}\"\n".formatted(variable, quoted(root.resolve(folder)));
    }

    private static String quoted(Path path) {
        return "'" + path.toString().replace("'", "'\\''") + "'";
    }
}
