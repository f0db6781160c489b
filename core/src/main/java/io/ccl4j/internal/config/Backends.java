package io.ccl4j.internal.config;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.Backend;
import io.ccl4j.spi.Probe;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds the installed backends, and picks one. */
public final class Backends {
    public record Choice(Backend backend, int deviceCount) {}

    private Backends() {}

    public static Choice choose(Optional<String> name) {
        List<Backend> all = all();
        List<Backend> candidates = all.stream()
                .filter(backend -> name.isEmpty() || backend.name().equalsIgnoreCase(name.get()))
                .toList();
        if (candidates.isEmpty()) {
            throw new IllegalArgumentException("there is no backend"
                    + name.map(n -> " named \"" + n + "\"").orElse("")
                    + "; the installed ones are "
                    + all.stream().map(Backend::name).toList()
                    + ". A backend is a JAR on the class path or module path, such as ccl4j-cpu-backend");
        }
        List<String> reasons = new ArrayList<>();
        for (Backend backend : candidates) {
            Probe probe = PlatformThreads.call(backend::probe);
            if (probe.deviceCount() > 0) return new Choice(backend, probe.deviceCount());
            String reason = "the " + backend.name() + " backend has no device: " + String.join("\n", probe.findings());
            CclException failure = probe.failure();
            if (name.isPresent() && failure instanceof NativeCallException call) {
                throw new NativeCallException(reason, call.function(), call.code(), call.detail());
            }
            // A vendor's library is installed but does not work. A user who expects to run on it needs to know.
            if (name.isEmpty() && failure != null) {
                Log.log(Level.WARNING, reason, null);
            }
            reasons.add(reason);
        }
        throw new CclException(String.join("\n", reasons));
    }

    /** The comparators of {@link java.util.Comparator} are serializable lambdas, which no AOT cache holds. */
    private static int bestFirst(Backend a, Backend b) {
        return a.priority() == b.priority()
                ? a.name().compareTo(b.name())
                : Integer.compare(b.priority(), a.priority());
    }

    /** Searches ccl4j's own class loader too, since the context class loader of a pool's thread may not see it. */
    static List<Backend> all() {
        return Stream.of(
                        ServiceLoader.load(Backend.class),
                        ServiceLoader.load(Backend.class, Backend.class.getClassLoader()))
                .flatMap(ServiceLoader::stream)
                .map(ServiceLoader.Provider::get)
                .collect(Collectors.toMap(Backend::name, backend -> backend, (first, _) -> first))
                .values()
                .stream()
                .sorted(Backends::bestFirst)
                .toList();
    }
}
