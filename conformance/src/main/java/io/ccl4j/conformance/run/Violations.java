package io.ccl4j.conformance.run;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.ccl4j.Device;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/** Reads the emulator's log for the vendor's rules that this process breaks from now on. */
public final class Violations {
    /** The variable that names the log. */
    public static final String LOG = "CCL4J_EMULATOR_LOG";

    private final String linePrefix =
            "ccl4j-emulator: VIOLATION pid=" + ProcessHandle.current().pid() + " ";
    private final File log;
    private long read;

    Violations() {
        this(new File(System.getenv().getOrDefault(LOG, "")));
    }

    Violations(File log) {
        this.log = log;
        this.read = log.length();
    }

    /** Fails on an emulated device that has no log, since violations would then go unnoticed. */
    void checkVisible(Device device) {
        if (device.isEmulated() && !log.isFile()) {
            throw new AssertionError("set " + LOG + " to a writable file, so that the emulator's violations are seen");
        }
    }

    /** Throws if there is a violation that has not been reported yet. */
    void checkNone() throws IOException {
        if (!log.isFile()) return;
        String text;
        try (InputStream in = new FileInputStream(log)) {
            in.skipNBytes(read);
            text = new String(in.readAllBytes(), ISO_8859_1);
        }
        String wholeLines = text.substring(0, text.lastIndexOf('\n') + 1);
        read += wholeLines.length();
        List<String> found = wholeLines
                .lines()
                .filter(line -> line.startsWith(linePrefix))
                .map(line -> line.substring(linePrefix.length()))
                .limit(5)
                .toList();
        if (!found.isEmpty()) throw new AssertionError("the emulator saw a violation: " + String.join("; ", found));
    }
}
