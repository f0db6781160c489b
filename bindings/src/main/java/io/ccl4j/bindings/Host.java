package io.ccl4j.bindings;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;

/** What the loaders read of the machine and the process. A blank value counts as unset. */
record Host(Map<String, String> environment, Properties properties) {
    static Host current() {
        return new Host(System.getenv(), System.getProperties());
    }

    Optional<String> variable(String name) {
        return Optional.ofNullable(environment.get(name)).filter(value -> !value.isBlank());
    }

    Optional<String> property(String name) {
        return Optional.ofNullable(properties.getProperty(name)).filter(value -> !value.isBlank());
    }

    /** The processor, as {@code uname -m} names it. */
    String architecture() {
        String name = property("os.arch").orElse("unknown");
        return name.equals("amd64") ? "x86_64" : name;
    }

    /** A property, or else a variable, without surrounding blanks. */
    Optional<String> setting(String property, String variable) {
        return property(property).or(() -> variable(variable)).map(String::strip);
    }

    Optional<Path> home() {
        return variable("HOME").or(() -> property("user.home")).map(Path::of);
    }

    List<Path> libraryPath() {
        return path("LD_LIBRARY_PATH");
    }

    /** The folders that a variable lists. */
    List<Path> path(String name) {
        return variable(name).stream()
                .flatMap(value -> Arrays.stream(value.split(":")))
                .filter(entry -> !entry.isEmpty())
                .map(Path::of)
                .toList();
    }

    /** Refuses a platform for which the bindings were not made. */
    void requireSupportedPlatform(String product) {
        String system = property("os.name").orElse("unknown");
        if (!system.equals("Linux") || !List.of("x86_64", "aarch64").contains(architecture())) {
            throw LibraryException.absent("%s needs Linux on x86_64 or aarch64, and this is %s on %s."
                    .formatted(product, system, architecture()));
        }
    }
}
