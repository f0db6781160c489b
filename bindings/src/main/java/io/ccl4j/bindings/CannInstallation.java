package io.ccl4j.bindings;

import static java.util.stream.Collectors.joining;

import io.ccl4j.bindings.LibrarySearch.Place;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Where CANN is on this machine. All its libraries come from one folder, so that releases are never mixed.
 *
 * @param place the folder of the libraries
 * @param prefix where a system-wide installation and the driver are
 */
record CannInstallation(Place place, Path prefix) {
    static final Path SYSTEM_PREFIX = Path.of("/usr/local/Ascend");

    /** Either holds the runtime. The second exists from 8.5 on, and is meant to replace the first. */
    static final List<String> RUNTIMES = List.of("libascendcl.so", "libacl_rt.so");

    private static final List<String> ROOT_VARIABLES = List.of("ASCEND_HOME_PATH", "ASCEND_TOOLKIT_HOME");
    private static final String DRIVER_LIBRARY = "libascend_hal.so";
    private static final Pattern NUMBER = Pattern.compile("\\d{1,9}");

    /** Looks where the environment points, then in the default roots: the system's, then the user's. */
    static CannInstallation find(Host host, Path prefix) {
        LibrarySearch search = new LibrarySearch();
        for (String variable : ROOT_VARIABLES) {
            host.variable(variable).ifPresent(root -> search.add(Path.of(root, "lib64"), variable));
        }
        host.libraryPath().forEach(folder -> search.add(folder, "LD_LIBRARY_PATH"));
        addDefaults(search, prefix);
        host.home().ifPresent(home -> addDefaults(search, home.resolve("Ascend")));
        return new CannInstallation(search.find(RUNTIMES).orElseThrow(() -> notFound(search)), prefix);
    }

    private static void addDefaults(LibrarySearch search, Path prefix) {
        search.add(prefix.resolve("cann/lib64"), "default");
        search.add(prefix.resolve("ascend-toolkit/latest/lib64"), "default");
        versionedRoots(prefix).forEach(root -> search.add(root.resolve("lib64"), "default"));
    }

    /** The folders named {@code cann-<version>}, newest first. */
    private static List<Path> versionedRoots(Path prefix) {
        return LibrarySearch.entries(prefix, "cann-").stream()
                .sorted((a, b) -> Arrays.compare(version(b), version(a)))
                .toList();
    }

    private static int[] version(Path root) {
        return NUMBER.matcher(root.getFileName().toString())
                .results()
                .map(MatchResult::group)
                .mapToInt(Integer::parseInt)
                .toArray();
    }

    private static LibraryException notFound(LibrarySearch search) {
        return LibraryException.absent("""
                CANN was not found: there is no %s in
                %s
                If it is installed elsewhere, source its set_env.sh, which sets ASCEND_HOME_PATH and LD_LIBRARY_PATH.
                To run without an NPU, set CCL4J_EMULATE=1.""".formatted(String.join(" or ", RUNTIMES), search.listing()));
    }

    /** What is odd about the environment, though the libraries loaded. */
    List<String> warnings(Host host) {
        List<String> warnings = new ArrayList<>();
        ROOT_VARIABLES.stream()
                .takeWhile(variable -> !variable.equals(place.origin()))
                .forEach(variable -> host.variable(variable)
                        .ifPresent(root -> warnings.add("%s is %s, which holds no CANN.".formatted(variable, root))));
        if (host.libraryPath().stream().noneMatch(this::isLibraryFolder)) {
            warnings.add("LD_LIBRARY_PATH lacks that folder, and CANN loads more libraries by name as it runs. "
                    + setEnvAdvice());
        }
        return warnings;
    }

    private boolean isLibraryFolder(Path folder) {
        try {
            return Files.isSameFile(folder, place.folder());
        } catch (IOException e) {
            return false;
        }
    }

    /** What to do when the dynamic linker cannot find a library that CANN needs. */
    String adviceForMissing(String library) {
        Path driver = prefix.resolve("driver/lib64");
        List<Path> driverFolders = List.of(driver, driver.resolve("common"), driver.resolve("driver"));
        if (Files.exists(place.folder().resolve(library))) return setEnvAdvice();
        if (driverFolders.stream().anyMatch(folder -> Files.exists(folder.resolve(library)))) {
            return "That is part of the NPU driver. Before the JVM starts, add %s to LD_LIBRARY_PATH."
                    .formatted(driverFolders.stream().map(Path::toString).collect(joining(":")));
        }
        if (library.equals(DRIVER_LIBRARY)) {
            return "That is part of the NPU driver, which is not in %s. Install it or, in a container, mount that folder from the host."
                    .formatted(driver);
        }
        return setEnvAdvice();
    }

    private String setEnvAdvice() {
        // The script is in the root from 8.5 on, and above it before.
        return Stream.of("../set_env.sh", "../../set_env.sh")
                .map(script -> place.folder().resolve(script).normalize())
                .filter(Files::isRegularFile)
                .findFirst()
                .map(script -> "Before the JVM starts, run `source %s`, which sets LD_LIBRARY_PATH.".formatted(script))
                .orElse("Before the JVM starts, source CANN's set_env.sh or add %s to LD_LIBRARY_PATH."
                        .formatted(place.folder()));
    }
}
