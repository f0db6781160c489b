package io.ccl4j.bindings;

import static io.ccl4j.bindings.NvidiaInstallation.DRIVER;
import static io.ccl4j.bindings.NvidiaInstallation.NCCL;

import io.ccl4j.bindings.LibrarySearch.Place;
import io.ccl4j.bindings.generated.cuda.cuda_h;
import io.ccl4j.bindings.generated.cuda.nccl_h;
import io.ccl4j.bindings.internal.Libc;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/**
 * The CUDA driver and NCCL, or the emulator in their place, loaded into this process. Once {@link #load} has returned,
 * every function of {@code cuda_h} and {@code nccl_h} can be called, except {@code ncclCommMemStats} before NCCL 2.29.7,
 * and {@code cuMemcpyBatchAsync} before CUDA 12.8.
 */
public final class Nvidia {
    private static final Once<Nvidia> ONCE = new Once<>(() -> open(Host.current()));

    /** Those that some supported releases lack. */
    static final Set<String> OPTIONAL_FUNCTIONS = Set.of("cuMemcpyBatchAsync", "ncclCommMemStats");

    private static final String NVML = "libnvidia-ml.so.1";

    private final Host host;
    private final boolean emulated;
    private final List<String> description;
    private boolean ordersLaunches;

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
        this.host = host;
        // The driver comes first, with its NVML. NCCL asks for both by name, and so gets the same ones, even from a
        // folder that the dynamic linker does not search.
        Libraries driver =
                load(host, "CUDA", installation.driver(), DRIVER, cuda_h.class, "a driver for CUDA 12.0 or later");
        if (driver.holds(NVML)) driver.load(NVML);
        // NCCL later loads network plugins. Those that link UCX would take SIGSEGV and SIGHUP from the JVM.
        setUnlessGiven("UCX_HANDLE_ERRORS", "none");
        setUnlessGiven("UCX_DEBUG_SIGNO", "0");
        load(host, "NCCL", installation.nccl(), NCCL, nccl_h.class, "NCCL 2.19 or later");
        emulated = Emulator.recognise(installation.driver().folder(), "libccl4j_emulator_cuda.so");
        description = emulated ? List.of("CUDA driver and NCCL: the emulator") : installation.describe(host);
    }

    private static Libraries load(
            Host host, String product, Place place, String library, Class<?> header, String wanted) {
        var libraries = new Libraries(
                product, place.folder(), host, _ -> "Before the JVM starts, add its folder to LD_LIBRARY_PATH.");
        libraries.load(library);
        List<String> missing = Libraries.missing(
                Libraries.functionsOf(header).stream().filter(name -> !OPTIONAL_FUNCTIONS.contains(name)));
        if (!missing.isEmpty()) {
            throw LibraryException.unusable(
                    "The %s in %s lacks %s. Install %s.".formatted(library, place, String.join(", ", missing), wanted));
        }
        return libraries;
    }

    private void setUnlessGiven(String variable, String value) {
        if (host.variable(variable).isEmpty()) new Libc().setVariable(variable, value);
    }

    /**
     * Has NCCL, from 2.26 on, start the kernels of a GPU's communicators in the order of their calls, unless the user
     * has set {@code NCCL_LAUNCH_ORDER_IMPLICIT}. NCCL reads that once, at the first operation of the process.
     */
    public synchronized void orderLaunches() {
        if (!ordersLaunches) setUnlessGiven("NCCL_LAUNCH_ORDER_IMPLICIT", "1");
        ordersLaunches = true;
    }

    /** Whether a loaded library exports this symbol. */
    public boolean has(String symbol) {
        return Libraries.has(symbol);
    }

    public boolean isEmulated() {
        return emulated;
    }

    /** Lines for a person: what was loaded, and from where. */
    public List<String> describe() {
        return description;
    }
}
