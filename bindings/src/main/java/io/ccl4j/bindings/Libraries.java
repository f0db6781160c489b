package io.ccl4j.bindings;

import io.ccl4j.bindings.internal.Libc;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Loads one vendor's libraries from one folder, for good, where the generated classes look for symbols. */
final class Libraries {
    private static final Pattern MISSING_DEPENDENCY = Pattern.compile("([^\\s:/]+): cannot open shared object file");
    private static final int ELF_MAGIC = 0x464C457F;
    private static final int ELF_MACHINE_OFFSET = 18;
    private static final Map<Integer, String> ELF_MACHINES = Map.of(62, "x86_64", 183, "aarch64");

    private final String product;
    private final Path folder;
    private final Host host;
    private final UnaryOperator<String> adviceForMissing;
    private final Libc libc;
    private final List<String> loaded = new ArrayList<>();

    /**
     * Checks that this class loader may load the product.
     *
     * @param adviceForMissing given the name of a dependency that the dynamic linker did not find, what to do
     */
    Libraries(String product, Path folder, Host host, UnaryOperator<String> adviceForMissing) {
        this.product = product;
        this.folder = folder;
        this.host = host;
        this.adviceForMissing = adviceForMissing;
        if (host.property(ownerProperty()).isPresent()) throw secondClassLoader();
        try {
            libc = new Libc();
        } catch (IllegalCallerException e) {
            Module module = Libraries.class.getModule();
            throw LibraryException.unusable(
                    "Loading %s needs native access. Start the JVM with --enable-native-access=%s."
                            .formatted(product, module.isNamed() ? module.getName() : "ALL-UNNAMED"),
                    e);
        }
    }

    /** The C functions that a generated header class declares. Asking does not bind them. */
    static List<String> functionsOf(Class<?> header) {
        return Arrays.stream(header.getDeclaredMethods())
                .map(Method::getName)
                .filter(name -> name.endsWith("$descriptor"))
                .map(name -> name.substring(0, name.indexOf('$')))
                .sorted()
                .toList();
    }

    static boolean has(String symbol) {
        return SymbolLookup.loaderLookup().find(symbol).isPresent();
    }

    static List<String> missing(Stream<String> functions) {
        return functions.filter(function -> !has(function)).toList();
    }

    void setVariable(String name, String value) {
        libc.setVariable(name, value);
    }

    boolean holds(String name) {
        return Files.isRegularFile(folder.resolve(name));
    }

    List<String> loaded() {
        return List.copyOf(loaded);
    }

    /** Loads a library, and undoes whatever its constructors do to the JVM's signal handlers. */
    void load(String name) {
        Path file = folder.resolve(name);
        try {
            libc.keepingSignalHandlers(() -> System.load(file.toString()));
        } catch (UnsatisfiedLinkError e) {
            throw explain(file, e);
        }
        // The JVM would unload the library with its class loader, under the feet of the vendor's threads.
        SymbolLookup.libraryLookup(file, Arena.global());
        host.properties().setProperty(ownerProperty(), folder.toString());
        loaded.add(name);
    }

    /** Class loaders share system properties. The JVM's own check misses two unpacked copies of the emulator. */
    private String ownerProperty() {
        return "io.ccl4j.bindings.loaded." + product;
    }

    private LibraryException secondClassLoader() {
        return LibraryException.unusable(("Another class loader of this JVM has already loaded %s, and only one can."
                        + " Move the ccl4j JARs to a class loader that all their users share.")
                .formatted(product));
    }

    private LibraryException explain(Path file, UnsatisfiedLinkError error) {
        String reason = String.valueOf(error.getMessage());
        if (reason.contains("another classloader")) return secondClassLoader();
        String start = "%s is installed, but %s does not load".formatted(product, file);

        // For a foreign library the dynamic linker reports, misleadingly, that there is no such file.
        Optional<String> foreign = architectureOf(file).filter(built -> !built.equals(host.architecture()));
        if (foreign.isPresent()) {
            return LibraryException.unusable(
                    "%s: it is built for %s, and this JVM for %s. Use a %s and a JDK of the same architecture."
                            .formatted(start, foreign.get(), host.architecture(), product),
                    error);
        }
        Matcher missing = MISSING_DEPENDENCY.matcher(reason);
        if (missing.find() && !file.endsWith(missing.group(1))) {
            return LibraryException.unusable(
                    "%s: it needs %s. %s".formatted(start, missing.group(1), adviceForMissing.apply(missing.group(1))),
                    error);
        }
        String hint = reason.contains("failed to map segment") ? ". Is its file system mounted noexec?" : "";
        return LibraryException.unusable(start + ": " + reason.replace(file + ": ", "") + hint, error);
    }

    private static Optional<String> architectureOf(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            ByteBuffer header = ByteBuffer.wrap(in.readNBytes(ELF_MACHINE_OFFSET + Short.BYTES))
                    .order(ByteOrder.LITTLE_ENDIAN);
            if (header.limit() < ELF_MACHINE_OFFSET + Short.BYTES || header.getInt(0) != ELF_MAGIC) {
                return Optional.empty();
            }
            return Optional.of(
                    ELF_MACHINES.getOrDefault((int) header.getShort(ELF_MACHINE_OFFSET), "another processor"));
        } catch (IOException e) {
            return Optional.empty();
        }
    }
}
