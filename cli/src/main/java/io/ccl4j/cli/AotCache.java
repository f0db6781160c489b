package io.ccl4j.cli;

import io.ccl4j.spi.BackendSupport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * This user's AOT caches for one JDK and one all-in-one JAR, from which JVMs start with their classes already linked.
 * {@link AotTraining} makes them. {@code launch.sh} finds the launcher's own by the same names.
 *
 * @param folder is named after the JDK and the JAR, because the JVM does not always notice that a JAR has changed
 */
record AotCache(Path folder, Path jar) {
    static final String SETTING = "CCL4J_AOT_CACHE";

    static boolean isOn() {
        String value = System.getenv().getOrDefault(SETTING, "");
        return value.isBlank()
                || BackendSupport.onOrOff(value)
                        .orElseThrow(
                                () -> new UsageException(SETTING + " must be on or off, but is \"" + value + "\""));
    }

    /** Like {@link #locate}, but null where there can be no cache. */
    static @Nullable AotCache find() {
        try {
            return locate();
        } catch (IOException | UnsupportedOperationException | IllegalArgumentException e) {
            return null;
        }
    }

    /** The cache for this JVM, whether or not it has been made. */
    static AotCache locate() throws IOException {
        List<Path> own = ClassPath.ofThisJvm().entries();
        if (own.size() != 1 || !Files.isRegularFile(own.getFirst())) {
            throw new IOException("only the all-in-one JAR can be cached");
        }
        Path base = Path.of(System.getenv().getOrDefault("XDG_CACHE_HOME", ""));
        if (!base.isAbsolute()) base = Path.of(System.getenv().getOrDefault("HOME", ""), ".cache");
        if (!base.isAbsolute()) throw new IOException("neither XDG_CACHE_HOME nor HOME is set");
        if (base.toString().contains(":")) throw new IOException("a class path cannot name the folder " + base);
        return new AotCache(PrivateFolder.open(base.resolve("ccl4j/aot")).resolve(key(own.getFirst())), own.getFirst());
    }

    /**
     * A JDK is known by its size and date, which are equal on all hosts that share a home folder. A rebuilt JAR may
     * keep both, so it is known by its inode and the time of its last change.
     */
    private static String key(Path jar) throws IOException {
        var jdk =
                Files.readAttributes(Path.of(System.getProperty("java.home"), "lib/modules"), "size,lastModifiedTime");
        var own = Files.readAttributes(jar, "unix:ino,ctime");
        return jdk.get("size") + "-" + seconds(jdk, "lastModifiedTime") + "-"
                + Long.toUnsignedString((long) own.getOrDefault("ino", 0L)) + "-" + seconds(own, "ctime");
    }

    private static long seconds(Map<String, Object> attributes, String name) {
        return attributes.get(name) instanceof FileTime time ? time.toInstant().getEpochSecond() : 0;
    }

    /** Whether the JDK and the JAR are still those that the folder is named after. */
    boolean isCurrent() throws IOException {
        return folder.endsWith(key(jar));
    }

    /**
     * A copy of the JAR with only the files that are ccl4j's own. A JVM uses a cache only if the cached JAR leads its class path, where
     * the real one would hide the program's manifest.
     */
    Path classes() {
        return folder.resolve("classes.jar");
    }

    Path ofRanks() {
        return folder.resolve("rank.aot");
    }

    Path ofLauncher() {
        return folder.resolve("launcher.aot");
    }

    /** For a launcher that compiles a source program. */
    Path ofCompiler() {
        return folder.resolve("compiler.aot");
    }

    /** The same program, started from the cache if that exists and would not change which classes it runs. */
    Program apply(Program program) {
        if (!Files.exists(ofRanks())
                || !program.jvmOptions().isEmpty()
                || AotCompatibility.replacesFiles(program.classPath(), jar)) return program;
        // A JVM that refuses the cache runs without it, and would say so on its standard output.
        List<String> options = List.of("-XX:AOTCache=" + ofRanks(), "-Xlog:aot*=off,cds*=off");
        return new Program(program.mainClass(), ClassPath.of(classes()).plus(program.classPath()), options, null);
    }
}
