package io.ccl4j.bindings;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.bindings.generated.ascend.acl_h;
import java.io.File;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/**
 * A fresh JVM, since a process loads a vendor's libraries only once. It does the steps that it is given and prints what
 * it sees.
 */
final class Fork {
    record Outcome(int status, String output) {}

    private final Path folder;
    private final Map<String, String> environment = new HashMap<>();
    private final List<String> options = new ArrayList<>(List.of("--enable-native-access=ALL-UNNAMED"));
    private String classPath = System.getProperty("java.class.path");

    Fork(Path folder) {
        this.folder = folder;
    }

    Fork variable(String name, Object value) {
        environment.put(name, value.toString());
        return this;
    }

    Fork option(String option) {
        options.add(option);
        return this;
    }

    Fork denyingNativeAccess() {
        options.set(0, "--illegal-native-access=deny");
        return this;
    }

    Fork withoutEmulator() {
        classPath = entries().stream()
                .filter(entry -> !entry.matches(".*/(emulator/target/classes|ccl4j-emulator[^/]*)"))
                .collect(joining(File.pathSeparator));
        return this;
    }

    /** The output of a JVM that ends well. */
    String output(String... steps) throws Exception {
        Outcome outcome = run(steps);
        assertThat(outcome.status()).as(outcome.output()).isZero();
        return outcome.output();
    }

    Outcome run(String... steps) throws Exception {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        // -Xbatch makes the null check compiled code by the time that it fails.
        command.addAll(List.of("-Xbatch", "-XX:TieredStopAtLevel=1", "-XX:-CreateCoredumpOnCrash", "-cp", classPath));
        command.addAll(options);
        command.add(Fork.class.getName());
        command.addAll(List.of(steps));
        Path log = Files.createTempFile(folder, "jvm", ".log");
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        builder.environment().keySet().removeIf(name -> name.matches("ASCEND_.*|NCCL_.*|CCL4J_.*|LD_LIBRARY_PATH"));
        builder.environment().putAll(environment);
        Process jvm = builder.start();
        try {
            assertThat(jvm.waitFor(2, TimeUnit.MINUTES)).as("the JVM ended").isTrue();
        } finally {
            jvm.destroyForcibly();
        }
        return new Outcome(jvm.exitValue(), Files.readString(log));
    }

    static void main(String[] steps) throws Exception {
        for (String step : steps) {
            String[] words = step.split(" ", 2);
            switch (words[0]) {
                case "load" -> load();
                case "load-nvidia" -> loadNvidia();
                case "has" -> IO.println(words[1] + "=" + Cann.load().has(words[1]));
                case "call" -> IO.println("aclInit=" + acl_h.aclInit(MemorySegment.NULL));
                case "maps" -> IO.println(Files.readString(Path.of("/proc/self/maps")));
                case "race" -> IO.println("instances=" + race());
                case "load-in-second-loader" -> loadInSecondLoader();
                case "load-unguarded" -> SymbolLookup.libraryLookup(Path.of(words[1]), Arena.global());
                case "null-checks" -> IO.println("caught=" + failCompiledNullChecks());
                default -> throw new IllegalArgumentException(step);
            }
        }
    }

    private static void load() {
        try {
            Cann cann = Cann.load();
            IO.println("operators=" + cann.hasOperators() + " emulated=" + cann.isEmulated());
            cann.describe().forEach(IO::println);
        } catch (LibraryException e) {
            IO.println("absent=" + e.isAbsent() + " " + e.getMessage());
        }
    }

    private static void loadNvidia() {
        try {
            Nvidia.load().describe().forEach(IO::println);
        } catch (LibraryException e) {
            IO.println("absent=" + e.isAbsent() + " " + e.getMessage());
        }
    }

    private static long race() {
        return IntStream.range(0, 8)
                .parallel()
                .mapToObj(_ -> Cann.load())
                .distinct()
                .count();
    }

    private static void loadInSecondLoader() throws Exception {
        List<URL> urls = new ArrayList<>();
        for (String entry : entries()) urls.add(Path.of(entry).toUri().toURL());
        try (var loader = new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
            loader.loadClass(Cann.class.getName()).getMethod("load").invoke(null);
        } catch (InvocationTargetException e) {
            IO.println(e.getCause());
        }
    }

    private static List<String> entries() {
        return List.of(System.getProperty("java.class.path").split(File.pathSeparator));
    }

    private static int failCompiledNullChecks() {
        int[] array = new int[1];
        int caught = 0;
        for (int i = 1; i <= 300_000; i++) {
            try {
                array[0] += lengthOf(i % 100_000 == 0 ? null : array);
            } catch (NullPointerException e) {
                caught++;
            }
        }
        return caught;
    }

    private static int lengthOf(int[] array) {
        return array.length;
    }
}
