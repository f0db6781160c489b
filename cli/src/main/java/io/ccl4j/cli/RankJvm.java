package io.ccl4j.cli;

import java.lang.module.ModuleFinder;
import java.util.List;

/** What a JVM needs to run ccl4j at full speed and without warnings. */
final class RankJvm {
    private static final String VECTOR_MODULE = "jdk.incubator.vector";

    static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";
    static final String VECTOR_API = "--add-modules=" + VECTOR_MODULE;

    /** The JVM has no option that turns this warning off, so the launcher filters it out. */
    static final String VECTOR_WARNING = "WARNING: Using incubator modules: " + VECTOR_MODULE;

    private RankJvm() {}

    static boolean hasVectorApi() {
        return ModuleFinder.ofSystem().find(VECTOR_MODULE).isPresent();
    }

    static List<String> options() {
        return hasVectorApi() ? List.of(NATIVE_ACCESS, VECTOR_API) : List.of(NATIVE_ACCESS);
    }
}
