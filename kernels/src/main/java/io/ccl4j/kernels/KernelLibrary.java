package io.ccl4j.kernels;

import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a piece of work runs in the C library or in its Java twin, and loads the library once that pays.
 * Loading takes tens of milliseconds, most of them in the JDK's linker. Whatever prevents it leaves the work to the
 * twins, in silence.
 */
public final class KernelLibrary {
    /** Below this size, a call into the library costs more than it saves. */
    private static final long LEAST_BYTES = 128;

    /** A twin that has not been compiled yet needs about as long for this many bytes as the library needs to load. */
    private static final long LOADING_BYTES = 16 << 10;

    /** The JDK generates the final code of a method handle at its 128th call, which then takes milliseconds. */
    private static final int LINKING_CALLS = 130;

    /** The bytes that the library could have taken so far. A race only delays the loading, or starts a spare thread. */
    private static long offered;

    private KernelLibrary() {}

    /** Holds the result of loading. The JVM initializes it once, on first use. */
    private static final class Loaded {
        static final Outcome OUTCOME = load();
        static final @Nullable Routines BEST = OUTCOME.supported.isEmpty() ? null : OUTCOME.supported.getLast();
    }

    private record Outcome(List<? extends Routines> supported, String problem) {}

    /**
     * Returns the routines for work of this size, or null if the twin should do it.
     *
     * @param inFile whether the work touches one of the {@link MappedFiles}
     */
    static @Nullable Routines routinesFor(long bytes, boolean inFile) {
        if (bytes < LEAST_BYTES || inFile) return null;
        if (offered < LOADING_BYTES) {
            offered += Math.min(bytes, LOADING_BYTES);
            if (offered < LOADING_BYTES) return null;
        }
        return Loaded.BEST;
    }

    /** Returns the routines for each instruction set that this processor has. There are none without the library. */
    static List<? extends Routines> supported() {
        return Loaded.OUTCOME.supported;
    }

    /**
     * Takes note of new host memory. If work on so many bytes would load the library, that starts now on another thread,
     * while the program fills the memory.
     */
    public static void expect(long bytes) {
        if (bytes >= LOADING_BYTES && offered < LOADING_BYTES && hasNativeAccess()) {
            offered = LOADING_BYTES;
            // A lambda would take this thread milliseconds to link.
            var loader = new Thread(null, null, "ccl4j-kernels", 0, false) {
                @Override
                public void run() {
                    if (Loaded.BEST != null) loadCallers();
                }
            };
            loader.setDaemon(true);
            loader.start();
        }
    }

    /** Runs routines on scratch, which loads the classes that call them, and completes the linking. */
    private static void loadCallers() {
        int half = (int) LEAST_BYTES;
        MemorySegment scratch = MemorySegment.ofArray(new byte[2 * half]);
        new Fold(ElementType.INT8, Operator.SUM, 1)
                .run(Pass.PAIR, 2, scratch, 0, scratch, 0, scratch, 0, null, 0, half);
        for (int i = 0; i < LINKING_CALLS; i++) BulkCopy.stream(scratch, 0, scratch, half, half);
    }

    /** Loads the library, and says which instruction set it uses, or why the twins run instead. */
    public static String describe() {
        return Loaded.BEST == null ? "Java, which is slower: " + Loaded.OUTCOME.problem : "C, " + Loaded.BEST;
    }

    /** Returns this machine's architecture, as {@code uname -m} names it. */
    static String architecture() {
        return System.getProperty("os.arch", "").replace("amd64", "x86_64");
    }

    /** Returns where the JAR keeps the library for an architecture. */
    static String resource(String architecture) {
        return "/META-INF/ccl4j/kernels/linux-".concat(architecture).concat("/libccl4j_kernels.so");
    }

    /** Without native access, the JDK would print a warning at the first restricted call, or refuse it. */
    private static boolean hasNativeAccess() {
        return KernelLibrary.class.getModule().isNativeAccessEnabled();
    }

    private static Outcome load() {
        if (!hasNativeAccess()) {
            String module =
                    Objects.requireNonNullElse(KernelLibrary.class.getModule().getName(), "ALL-UNNAMED");
            return failed("the C library needs --enable-native-access=".concat(module));
        }
        if (!"Linux".equals(System.getProperty("os.name"))) return failed("the C library needs Linux");
        String architecture = architecture();
        try (InputStream image = KernelLibrary.class.getResourceAsStream(resource(architecture))) {
            if (image == null) return failed("this build has no C library for ".concat(architecture));
            return new Outcome(LinkedRoutines.load(image.readAllBytes()), "");
        } catch (IOException | RuntimeException | LinkageError e) {
            return failed("the C library did not load: " + e);
        }
    }

    private static Outcome failed(String problem) {
        return new Outcome(List.of(), problem);
    }
}
