package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.stream.Stream;

/** One profile of the emulator, as its JAR holds it for this architecture. */
record EmulatorProfile(String name) {
    private static final String RESOURCES =
            "META-INF/ccl4j/emulator/linux-" + System.getProperty("os.arch").replace("amd64", "x86_64") + "/";

    /** The profile of this name, or the default one if the name is empty. */
    static EmulatorProfile named(String name) throws IOException {
        List<String> all = lines("profiles");
        if (name.isEmpty()) return new EmulatorProfile(all.getFirst());
        if (all.contains(name)) return new EmulatorProfile(name);
        throw new UsageException(
                "unknown emulator profile '%s'; choose from %s".formatted(name, String.join(", ", all)));
    }

    boolean isCuda() {
        return name.equals("cuda");
    }

    /** The libraries and the headers, by their paths in an installation. */
    List<String> files() throws IOException {
        return Stream.concat(lines(name + "/files").stream(), lines(name + "/headers").stream())
                .toList();
    }

    InputStream open(String file) {
        return resource(name + "/" + file);
    }

    private static List<String> lines(String file) throws IOException {
        try (InputStream in = resource(file)) {
            return new String(in.readAllBytes(), UTF_8).lines().toList();
        }
    }

    private static InputStream resource(String file) {
        InputStream in = EmulatorProfile.class.getClassLoader().getResourceAsStream(RESOURCES + file);
        if (in != null) return in;
        throw new UsageException("this ccl4j has no emulator for this machine, since it lacks %s%s; build it here"
                .formatted(RESOURCES, file));
    }
}
