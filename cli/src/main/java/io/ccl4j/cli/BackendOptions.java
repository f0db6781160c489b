package io.ccl4j.cli;

import io.ccl4j.spi.Backend;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The options that choose a backend and the emulator. Each has an environment variable, which applies when the option
 * is left out.
 */
final class BackendOptions {
    private static final List<String> PROFILES = List.of("cann-9", "cann-8.2", "cann-9-310p", "cann-9-910a");

    @Option(
            names = "--backend",
            paramLabel = "NAME",
            description =
                    "The backend, such as hccl, nccl or cpu. Default: CCL4J_BACKEND, else the best with a device. With a list,"
                            + " such as hccl,nccl, the ranks take its entries in turn.")
    private @Nullable String backend;

    @Option(names = "--emulate", description = "Use the emulator in place of the vendor's libraries and devices.")
    private boolean emulate;

    @Option(
            names = "--emulator-profile",
            paramLabel = "NAME",
            description =
                    "The CANN release and chip to emulate: cann-9 (the default), cann-8.2, cann-9-310p or cann-9-910a.")
    private @Nullable String profile;

    /** As {@link RankLauncher#takePlain}. */
    int takePlain(String word, String next) {
        if (word.equals("--emulate") && !emulate) {
            emulate = true;
            return 1;
        }
        if (!word.equals("--backend") || backend != null || next.startsWith("-")) return 0;
        backend = next;
        return 2;
    }

    /** The backends that a class loader offers, best first. */
    static List<Backend> available(ClassLoader loader) {
        try {
            return ServiceLoader.load(Backend.class, loader).stream()
                    .map(ServiceLoader.Provider::get)
                    .sorted((a, b) -> Integer.compare(b.priority(), a.priority()))
                    .toList();
        } catch (ServiceConfigurationError e) {
            throw new UsageException("a backend on the class path is broken: " + e.getMessage(), e);
        }
    }

    /** The backends that were asked for by name. Only the option may name several, for a mixed job. */
    List<String> names() {
        return backend != null
                ? Stream.of(backend.split(",", -1)).map(String::strip).toList()
                : variable("CCL4J_BACKEND").stream().toList();
    }

    /** The first of those, if any. */
    Optional<String> backend() {
        return names().stream().findFirst();
    }

    boolean emulating() {
        return emulate
                || variable("CCL4J_EMULATE")
                        .filter(value -> List.of("1", "true").contains(value.toLowerCase(Locale.ROOT)))
                        .isPresent();
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).map(String::strip).filter(value -> !value.isEmpty());
    }

    void check(List<Backend> available) {
        List<String> names = available.stream().map(Backend::name).toList();
        names().forEach(name -> {
            String source = backend == null ? " (from CCL4J_BACKEND)" : "";
            if (!names.contains(name)) {
                throw new UsageException(
                        "unknown backend '%s'%s; choose from %s".formatted(name, source, String.join(", ", names)));
            }
            if (emulate && names().stream().allMatch("cpu"::equals)) {
                throw new UsageException(
                        "--emulate does not apply to the cpu backend%s; try --backend hccl".formatted(source));
            }
        });
        if (profile == null) return;
        if (!emulating()) throw new UsageException("--emulator-profile needs --emulate");
        if (!PROFILES.contains(profile)) {
            throw new UsageException(
                    "unknown emulator profile '%s'; choose from %s".formatted(profile, String.join(", ", PROFILES)));
        }
    }

    /** The variables that carry these options to the process of a rank, which is counted among those of this host. */
    Map<String, String> environment(int local) {
        Map<String, String> variables = new HashMap<>();
        if (backend != null) variables.put("CCL4J_BACKEND", names().get(local % names().size()));
        if (names().size() > 1) variables.put("CCL4J_MIXED", "on");
        if (emulate) variables.put("CCL4J_EMULATE", "1");
        if (profile != null) variables.put("CCL4J_EMULATOR_PROFILE", profile);
        return variables;
    }

    /** Applies the emulator options to this JVM as system properties, since a JVM cannot change its own environment. */
    void applyToThisJvm() {
        if (emulate) System.setProperty("ccl4j.emulate", "1");
        if (profile != null) System.setProperty("ccl4j.emulator.profile", profile);
    }
}
