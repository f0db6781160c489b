package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What a JVM needs to run ccl4j at full speed and without warnings. */
final class RankJvm {
    private static final String VECTOR_MODULE = "jdk.incubator.vector";

    static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";
    static final String VECTOR_API = "--add-modules=" + VECTOR_MODULE;

    /** The JVM has no option that turns this warning off, so the launcher filters it out. */
    static final String VECTOR_WARNING = "WARNING: Using incubator modules: " + VECTOR_MODULE;

    private RankJvm() {}

    /** The {@code java} of this JVM's own runtime. */
    static String executable() {
        return System.getProperty("java.home") + "/bin/java";
    }

    /** The Vector API makes a JVM start slowly, so only a source program that names it gets it unasked. */
    static boolean needsVectorApi(String program) throws IOException {
        return program.endsWith(".java")
                && Files.isRegularFile(Path.of(program))
                && Files.readString(Path.of(program), ISO_8859_1).contains(VECTOR_MODULE);
    }

    static List<String> options() {
        return List.of(NATIVE_ACCESS);
    }
}
