package io.ccl4j.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.FileInputStream;
import java.io.IOException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Recognises the failures that mean this process lacks a resource, and says which limit to raise. */
public final class Shortages {
    public static final String HEAP = "this process has run out of heap; raise the limit with -Xmx";

    private static final String DIRECT_MEMORY =
            "this process has run out of direct memory; raise the limit with -XX:MaxDirectMemorySize";
    private static final String NATIVE_MEMORY =
            "this process has run out of native memory; raise the memory limit of its container, or ulimit -v";
    private static final String THREADS = "this process cannot start another thread; raise the limit with ulimit -u";
    private static final String SYSTEM_FILES =
            "this machine has run out of file descriptors; raise the limit with sysctl fs.file-max";
    private static final String LIMIT_ROW = "Max open files";
    private static final int DEEPEST_CAUSE = 16;

    private static volatile String descriptors =
            "this process has run out of file descriptors; raise the limit with ulimit -n";

    private Shortages() {}

    /** Reads the limit on file descriptors ahead of need, since reading it takes a descriptor. */
    static void readDescriptorLimit() {
        try (var limits = new FileInputStream("/proc/self/limits")) {
            String table = new String(limits.readAllBytes(), ISO_8859_1);
            int row = table.indexOf(LIMIT_ROW);
            if (row < 0) return;
            String limit = table.substring(row + LIMIT_ROW.length()).strip().split(" ", 2)[0];
            descriptors =
                    "this process has run out of file descriptors; raise the limit of " + limit + " with ulimit -n";
        } catch (IOException unreadable) {
            // The message then gives no number.
        }
    }

    /** A clause that names the resource and its limit, or null if the failure is not a shortage. */
    public static @Nullable String reason(Throwable failure) {
        Throwable cause = failure;
        for (int depth = 0; cause != null && depth < DEEPEST_CAUSE; depth++, cause = cause.getCause()) {
            String text = String.valueOf(cause.getMessage()).toLowerCase(Locale.ROOT);
            if (cause instanceof OutOfMemoryError) return ofMemory(text);
            if (text.contains("too many open files")) return text.contains("in system") ? SYSTEM_FILES : descriptors;
            if (text.contains("cannot allocate memory") || text.contains("no buffer space")) return NATIVE_MEMORY;
        }
        // A class that could not be loaded or initialised does not say why.
        return failure instanceof Error && !canOpenFile() ? descriptors : null;
    }

    /** The {@link #reason} for a shortage, and otherwise the failure's own message. */
    public static String describe(Throwable failure) {
        String reason = reason(failure);
        if (reason != null) return reason;
        return failure.getMessage() == null ? failure.toString() : failure.getMessage();
    }

    private static String ofMemory(String text) {
        if (text.contains("direct")) return DIRECT_MEMORY;
        if (text.contains("thread")) return THREADS;
        return text.contains("heap") || text.contains("gc overhead") || text.contains("array") ? HEAP : NATIVE_MEMORY;
    }

    private static boolean canOpenFile() {
        try {
            new FileInputStream("/dev/null").close();
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
