package io.ccl4j.cli;

import java.util.List;

/** What a JVM needs to run ccl4j at full speed and without warnings. */
final class RankJvm {

    static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";

    private RankJvm() {}

    /** The {@code java} of this JVM's own runtime. */
    static String executable() {
        return System.getProperty("java.home") + "/bin/java";
    }

    static List<String> options() {
        return List.of(NATIVE_ACCESS);
    }
}
