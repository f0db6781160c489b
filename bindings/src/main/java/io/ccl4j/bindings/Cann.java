package io.ccl4j.bindings;

import static java.util.stream.Collectors.toUnmodifiableSet;

import io.ccl4j.bindings.LibrarySearch.Place;
import io.ccl4j.bindings.generated.ascend.acl_h;
import io.ccl4j.bindings.generated.ascend.aclnn_h;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Huawei's CANN libraries, or the emulator in their place, loaded into this process.
 *
 * <p>Once {@link #load} has returned, every function of {@code acl_h} and {@code hccl_h} can be called, except those
 * that old releases lack. Ask {@link #has} for these, and {@link #hasOperators} for {@code aclnn_h}: a generated
 * function that is called while its symbol is missing stays broken for the life of the class loader.
 */
public final class Cann {
    private static final List<String> IPC_FUNCTIONS = List.of(
            "aclrtDeviceGetBareTgid",
            "aclrtIpcMemGetExportKey",
            "aclrtIpcMemSetImportPid",
            "aclrtIpcMemImportByKey",
            "aclrtIpcMemClose");

    static final Set<String> OPTIONAL_FUNCTIONS = Stream.concat(
                    IPC_FUNCTIONS.stream(),
                    Stream.of(
                            "HcclCommInitRootInfoConfig",
                            "HcclCommInitClusterInfoConfig",
                            "HcclGetCommConfigCapability",
                            "HcclGetErrorString",
                            "aclFinalizeReference",
                            "aclrtDeviceTaskAbort",
                            "aclsysGetVersionStr",
                            "aclmdlRICaptureGetInfo",
                            "HcclGetCommName",
                            "HcclGroupStart",
                            "HcclGroupEnd",
                            "HcclAlltoAll",
                            "HcclScatter",
                            "HcclAllGatherV",
                            "HcclReduceScatterV",
                            "aclrtGetVersion",
                            "aclnnIndexSelectGetWorkspaceSize",
                            "aclnnIndexSelect",
                            "aclnnInplaceIndexCopyGetWorkspaceSize",
                            "aclnnInplaceIndexCopy",
                            "aclSetAclOpExecutorRepeatable",
                            "aclDestroyAclOpExecutor"))
            .collect(toUnmodifiableSet());

    private static final List<String> EMULATOR_PROFILES = List.of("cann-9", "cann-8.2", "cann-9-310p", "cann-9-910a");
    private static final List<String> OPERATOR_LIBRARIES = List.of("libopapi.so", "libopapi_math.so");

    private static final Once<Cann> ONCE = new Once<>(() -> open(Host.current()));

    private final boolean emulated;
    private final boolean operators;
    private final boolean ipc;
    private final List<String> description;

    /**
     * Loads the libraries on the first call, and gives the same outcome on every later one. Calls no vendor function.
     *
     * @throws LibraryException if CANN is not installed, or does not load
     */
    public static Cann load() {
        return ONCE.get();
    }

    private static Cann open(Host host) {
        host.requireSupportedPlatform("CANN");
        Emulator emulator = Emulator.requested(host, EMULATOR_PROFILES).orElse(null);
        if (emulator == null) return new Cann(host, CannInstallation.find(host, CannInstallation.SYSTEM_PREFIX), null);
        return emulator.load(root ->
                new Cann(host, new CannInstallation(new Place(root.resolve("lib64"), "emulator"), root), emulator));
    }

    private Cann(Host host, CannInstallation installation, @Nullable Emulator emulator) {
        Place place = installation.place();
        Libraries libraries = new Libraries("CANN", place.folder(), host, installation::adviceForMissing);
        // CANN's crash reporter takes over SIGSEGV as it loads, which makes HotSpot's next null check fatal. From 8.5
        // on this variable stops it; for older releases Libraries puts the JVM's handlers back after each load.
        libraries.setVariable("ASCEND_COREDUMP_SIGNAL", "none");
        loadRuntimeAndHccl(libraries, place);
        Optional<String> whyNoOperators = loadOperators(libraries);

        emulated = Emulator.recognise(place.folder(), "libccl4j_emulator.so");

        List<String> lines = new ArrayList<>();
        if (emulator == null) {
            lines.add("CANN: " + (emulated ? "the emulator, installed in " : "") + place);
            lines.addAll(installation.warnings(host));
        } else {
            lines.add("CANN: the emulator, profile " + emulator.profile());
        }
        lines.add("Libraries: " + String.join(", ", libraries.loaded()));
        List<String> lacking = Libraries.missing(OPTIONAL_FUNCTIONS.stream()
                .filter(name -> name.startsWith("Hccl"))
                .sorted());
        if (!lacking.isEmpty()) lines.add("This release lacks " + String.join(", ", lacking));
        lines.add("Operators (aclnn): " + whyNoOperators.map("none. "::concat).orElse("present"));
        ipc = Libraries.missing(IPC_FUNCTIONS.stream()).isEmpty();
        lines.add("Sharing between processes (IPC): " + (ipc ? "present" : "none. It needs CANN 8.3 or later."));

        operators = whyNoOperators.isEmpty();
        description = List.copyOf(lines);
    }

    private static void loadRuntimeAndHccl(Libraries libraries, Place place) {
        if (!libraries.holds("libhccl.so")) {
            throw LibraryException.unusable(
                    "CANN is installed in %s, but without libhccl.so. Install its HCCL package too.".formatted(place));
        }
        libraries.load(CannInstallation.RUNTIMES.stream()
                .filter(libraries::holds)
                .findFirst()
                .orElseThrow());
        // From 8.5 on, communicators are managed by a library of their own.
        if (libraries.holds("libhcomm.so")) libraries.load("libhcomm.so");
        libraries.load("libhccl.so");

        List<String> missing = Libraries.missing(Stream.of(acl_h.class, hccl_h.class)
                .flatMap(header -> Libraries.functionsOf(header).stream())
                .filter(function -> !OPTIONAL_FUNCTIONS.contains(function)));
        if (!missing.isEmpty()) {
            throw LibraryException.unusable(
                    "The CANN in %s lacks %s. Install CANN 8.0 or later.".formatted(place, String.join(", ", missing)));
        }
    }

    /** Returns why there are no operators, if there are none. The first library that serves is the only one loaded. */
    private static Optional<String> loadOperators(Libraries libraries) {
        List<String> candidates =
                OPERATOR_LIBRARIES.stream().filter(libraries::holds).toList();
        if (!libraries.holds("libnnopbase.so") || candidates.isEmpty()) {
            return Optional.of("They need CANN's operator package: libnnopbase.so, and %s."
                    .formatted(String.join(" or ", OPERATOR_LIBRARIES)));
        }
        List<String> reasons = new ArrayList<>();
        for (String candidate : candidates) {
            try {
                if (!libraries.loaded().contains("libnnopbase.so")) libraries.load("libnnopbase.so");
                libraries.load(candidate);
                List<String> missing = Libraries.missing(Libraries.functionsOf(aclnn_h.class).stream()
                        .filter(function -> !OPTIONAL_FUNCTIONS.contains(function)));
                if (missing.isEmpty()) return Optional.empty();
                reasons.add("%s lacks %s.".formatted(candidate, String.join(", ", missing)));
            } catch (LibraryException e) {
                reasons.add(String.valueOf(e.getMessage()));
            }
        }
        return Optional.of(String.join(" ", reasons.stream().distinct().toList()));
    }

    /** Whether a loaded library exports this symbol. */
    public boolean has(String symbol) {
        return Libraries.has(symbol);
    }

    /** Whether every function of {@code aclnn_h} can be called. */
    public boolean hasOperators() {
        return operators;
    }

    /** Whether the functions that share memory between processes can be called. */
    public boolean hasIpc() {
        return ipc;
    }

    public boolean isEmulated() {
        return emulated;
    }

    /** Lines for a person: what was loaded and from where, what is lacking, and why. */
    public List<String> describe() {
        return description;
    }
}
