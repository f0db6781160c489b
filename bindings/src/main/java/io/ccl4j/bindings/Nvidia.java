package io.ccl4j.bindings;

import static io.ccl4j.bindings.NvidiaInstallation.DRIVER;
import static io.ccl4j.bindings.NvidiaInstallation.NCCL;

import io.ccl4j.bindings.LibrarySearch.Place;
import io.ccl4j.bindings.generated.cuda.cuda_h;
import io.ccl4j.bindings.generated.cuda.nccl_h;
import java.nio.file.Path;
import java.util.List;

/**
 * The CUDA driver and NCCL, or the emulator in their place, loaded into this process. Once {@link #load} has returned,
 * every function of {@code cuda_h} and {@code nccl_h} can be called.
 */
public final class Nvidia {
    private static final Once<Nvidia> ONCE = new Once<>(() -> open(Host.current()));

    private final boolean emulated;
    private final List<String> description;

    /**
     * Loads the libraries on the first call, and gives the same outcome on every later one. Calls no vendor function.
     *
     * @throws LibraryException if either is not installed, or does not load
     */
    public static Nvidia load() {
        return ONCE.get();
    }

    private static Nvidia open(Host host) {
        host.requireSupportedPlatform("NCCL");
        if (!Emulator.isRequested(host)) return new Nvidia(host, NvidiaInstallation.find(host, Path.of("/")));
        return new Emulator("cuda", host.architecture()).load(root -> {
            var place = new Place(root.resolve("lib64"), "emulator");
            return new Nvidia(host, new NvidiaInstallation(place, place));
        });
    }

    private Nvidia(Host host, NvidiaInstallation installation) {
        // The driver comes first: NCCL asks for it by name, and so gets the same one.
        load(host, "CUDA", installation.driver(), DRIVER, cuda_h.class, "a driver for CUDA 12.0 or later");
        load(host, "NCCL", installation.nccl(), NCCL, nccl_h.class, "NCCL 2.19 or later");
        emulated = Emulator.recognise(installation.driver().folder(), "libccl4j_emulator_cuda.so");
        description = emulated ? List.of("CUDA driver and NCCL: the emulator") : installation.describe(host);
    }

    private static void load(Host host, String product, Place place, String library, Class<?> header, String wanted) {
        new Libraries(product, place.folder(), host, _ -> "Before the JVM starts, add its folder to LD_LIBRARY_PATH.")
                .load(library);
        List<String> missing = Libraries.missing(Libraries.functionsOf(header).stream());
        if (!missing.isEmpty()) {
            throw LibraryException.unusable(
                    "The %s in %s lacks %s. Install %s.".formatted(library, place, String.join(", ", missing), wanted));
        }
    }

    public boolean isEmulated() {
        return emulated;
    }

    /** Lines for a person: what was loaded, and from where. */
    public List<String> describe() {
        return description;
    }
}
