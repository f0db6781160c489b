package io.ccl4j.bindings;

import io.ccl4j.bindings.LibrarySearch.Place;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Where the CUDA driver and NCCL are on this machine. The first comes with the kernel module, the second from anywhere. */
record NvidiaInstallation(Place driver, Place nccl) {
    static final String DRIVER = "libcuda.so.1";
    static final String NCCL = "libnccl.so.2";

    private static final String HOME = "NCCL_HOME";

    /** @param root the root of the file system */
    static NvidiaInstallation find(Host host, Path root) {
        LibrarySearch forDriver = searchForDriver(host, root);
        LibrarySearch forNccl = searchForNccl(host, root);
        Optional<Place> driver = forDriver.find(List.of(DRIVER));
        Optional<Place> nccl = forNccl.find(List.of(NCCL));
        if (driver.isPresent() && nccl.isPresent()) return new NvidiaInstallation(driver.get(), nccl.get());
        throw LibraryException.absent(String.join(
                "\n",
                driver.map(place -> "CUDA driver: " + place)
                        .orElseGet(() -> """
                        The CUDA driver was not found: there is no %s in
                        %s
                        Install NVIDIA's driver or, for a container, start it with --gpus all.""".formatted(DRIVER, forDriver.listing())),
                nccl.map(place -> "NCCL: " + place).orElseGet(() -> """
                        NCCL was not found: there is no %s in
                        %s
                        Install 2.19 or later (pip: nvidia-nccl-cu12, conda: nccl, apt: libnccl2), or set %s.""".formatted(NCCL, forNccl.listing(), HOME)),
                "To run without a GPU, set CCL4J_EMULATE=1."));
    }

    private static LibrarySearch searchForDriver(Host host, Path root) {
        var search = new LibrarySearch();
        addLoaded(search, root, DRIVER);
        host.libraryPath().forEach(folder -> search.add(folder, "LD_LIBRARY_PATH"));
        addSystem(search, host, root);
        // Where Kubernetes, WSL and NixOS put it.
        for (String folder : List.of("usr/local/nvidia/lib64", "usr/lib/wsl/lib", "run/opengl-driver/lib")) {
            search.add(root.resolve(folder), "default");
        }
        return search;
    }

    /** An active environment wins over the system, as it does for a PyTorch that runs in it. */
    private static LibrarySearch searchForNccl(Host host, Path root) {
        var search = new LibrarySearch();
        addLoaded(search, root, NCCL);
        host.variable(HOME).ifPresent(home -> {
            search.add(Path.of(home, "lib"), HOME);
            search.add(Path.of(home), HOME);
        });
        host.libraryPath().forEach(folder -> search.add(folder, "LD_LIBRARY_PATH"));
        for (String variable : List.of("VIRTUAL_ENV", "CONDA_PREFIX")) {
            host.variable(variable).ifPresent(prefix -> addEnvironment(search, Path.of(prefix), variable));
        }
        addSystem(search, host, root);
        for (Path bin : host.path("PATH")) {
            if (Files.exists(bin.resolve("python3")) && bin.getParent() != null) {
                addEnvironment(search, bin.getParent(), "the Python on PATH");
            }
        }
        host.home().ifPresent(home -> addWheels(search, home.resolve(".local"), "pip --user"));
        addWheels(search, root.resolve("usr/local"), "pip");
        return search;
    }

    /** An engine in this process may have come first, and a second copy would not share its state. */
    private static void addLoaded(LibrarySearch search, Path root, String library) {
        String stem = "/" + library.substring(0, library.lastIndexOf('.'));
        for (String mapping : lines(root.resolve("proc/self/maps"))) {
            int name = mapping.lastIndexOf(stem);
            if (name >= 0) search.add(Path.of(mapping.substring(mapping.indexOf('/'), name + 1)), "already loaded");
        }
    }

    private static void addSystem(LibrarySearch search, Host host, Path root) {
        for (Path file : LibrarySearch.entries(root.resolve("etc/ld.so.conf.d"), "")) {
            if (!file.toString().endsWith(".conf")) continue;
            for (String line : lines(file)) {
                String folder = line.replaceAll("#.*", "").strip();
                if (!folder.startsWith("/")) continue;
                // A machine that also runs 32-bit programs has a driver for those.
                if (folder.matches(".*(i[3-6]86|lib32|libx32).*")) continue;
                Path path = root.resolve(folder.substring(1));
                if (Files.isDirectory(path)) search.add(path, "ld.so.conf");
            }
        }
        for (String folder : List.of("usr/lib/" + host.architecture() + "-linux-gnu", "usr/lib64", "usr/lib")) {
            search.add(root.resolve(folder), "default");
        }
    }

    private static void addEnvironment(LibrarySearch search, Path prefix, String origin) {
        addWheels(search, prefix, origin);
        search.add(prefix.resolve("lib"), origin);
    }

    private static void addWheels(LibrarySearch search, Path prefix, String origin) {
        for (Path python : LibrarySearch.entries(prefix.resolve("lib"), "python3")) {
            for (Path packages : List.of(python.resolve("site-packages"), python.resolve("dist-packages"))) {
                if (Files.isDirectory(packages)) search.add(packages.resolve("nvidia/nccl/lib"), origin);
            }
        }
    }

    private static List<String> lines(Path file) {
        try {
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8)
                    .lines()
                    .toList();
        } catch (IOException e) {
            return List.of();
        }
    }

    List<String> describe(Host host) {
        List<String> lines = new ArrayList<>(List.of("CUDA driver: " + driver, "NCCL: " + nccl));
        host.variable(HOME)
                .filter(_ -> !nccl.origin().equals(HOME))
                .ifPresent(home -> lines.add("%s is %s, but NCCL did not come from there.".formatted(HOME, home)));
        return List.copyOf(lines);
    }
}
