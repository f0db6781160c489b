package io.ccl4j.bindings;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.bindings.internal.EmulatorControl;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** One profile of the emulator JAR: stand-in libraries, laid out like an installation of the vendor's. */
record Emulator(String profile, String architecture) {
    private static final String LOGGER = "io.ccl4j.bindings";

    /** The emulator that this process asks for, if any. The first of the vendor's profiles is the default. */
    static Optional<Emulator> requested(Host host, List<String> profiles) {
        if (!isRequested(host)) return Optional.empty();
        return Optional.of(new Emulator(profile(host, profiles), host.architecture()));
    }

    static boolean isRequested(Host host) {
        return isSet(host) || EmulatorControl.isOn();
    }

    /** Whether the settings ask for the emulator, as opposed to a test. */
    static boolean isSet(Host host) {
        String wanted = host.setting("ccl4j.emulate", "CCL4J_EMULATE").orElse("0");
        return switch (wanted.toLowerCase(Locale.ROOT)) {
            case "0", "false" -> false;
            case "1", "true" -> true;
            default ->
                throw LibraryException.unusable(
                        "CCL4J_EMULATE (or the property ccl4j.emulate) must be 1 or 0, not \"%s\".".formatted(wanted));
        };
    }

    /** Whether the libraries that were loaded from this folder are the emulator's, which a test can then configure. */
    static boolean recognise(Path folder, String privateLibrary) {
        Path core = folder.resolve(privateLibrary);
        if (!Files.isRegularFile(core)) return false;
        EmulatorControl.attach(core);
        return true;
    }

    private static String profile(Host host, List<String> profiles) {
        String profile =
                host.setting("ccl4j.emulator.profile", "CCL4J_EMULATOR_PROFILE").orElse(profiles.getFirst());
        if (!profiles.contains(profile)) {
            throw LibraryException.unusable(
                    "CCL4J_EMULATOR_PROFILE (or the property ccl4j.emulator.profile) must be %s, not \"%s\"."
                            .formatted(String.join(" or ", profiles), profile));
        }
        return profile;
    }

    /** Unpacks the profile into a private folder, which lasts only while {@code loader} runs on it. */
    <T> T load(Function<Path, T> loader) {
        try {
            List<String> files = index();
            Path root = Files.createTempDirectory("ccl4j-emulator-");
            try {
                for (String file : files) unpack(file, root.resolve(file));
                T loaded = loader.apply(root);
                System.getLogger(LOGGER)
                        .log(Level.INFO, "ccl4j is using its emulator (" + profile + ") in place of real devices");
                return loaded;
            } finally {
                delete(root);
            }
        } catch (IOException e) {
            throw LibraryException.unusable(
                    "Cannot unpack the emulator: %s. It needs a writable java.io.tmpdir.".formatted(e), e);
        }
    }

    private List<String> index() throws IOException {
        try (InputStream in = open("files")) {
            return new String(in.readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> !line.isBlank())
                    .toList();
        } catch (FileNotFoundException e) {
            throw LibraryException.unusable(
                    ("The emulator was asked for, but its profile %s for linux-%s is not on the class path."
                                    + " Add the artifact io.ccl4j:ccl4j-emulator, built on that architecture."
                                    + " On the module path, also pass --add-modules=io.ccl4j.emulator.")
                            .formatted(profile, architecture),
                    e);
        }
    }

    private void unpack(String file, Path target) throws IOException {
        Files.createDirectories(target.getParent());
        try (InputStream in = open(file)) {
            Files.copy(in, target);
        }
    }

    private InputStream open(String file) throws FileNotFoundException {
        String resource = "META-INF/ccl4j/emulator/linux-" + architecture + "/" + profile + "/" + file;
        InputStream in = Emulator.class.getClassLoader().getResourceAsStream(resource);
        if (in == null) throw new FileNotFoundException(resource);
        return in;
    }

    private static void delete(Path root) {
        try (Stream<Path> tree = Files.walk(root)) {
            for (Path path : tree.sorted(Comparator.reverseOrder()).toList()) Files.delete(path);
        } catch (IOException e) {
            // NFS keeps a file that is mapped. The libraries are loaded all the same.
            System.getLogger(LOGGER).log(Level.DEBUG, "Cannot remove " + root, e);
        }
    }
}
