package io.ccl4j.junit;

import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.Nvidia;
import io.ccl4j.bindings.internal.EmulatorControl;
import io.ccl4j.emulator.CallLog;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The emulator as one test sees it. In {@code @BeforeAll} and {@code @AfterAll}, it is that of the class. */
public final class EmulatorSession {
    private final @Nullable EmulatorSession outer;
    private final Path log;
    private final String waivers;
    private String faults = "";
    private boolean ended;

    /** The outer session, if there is one, is set aside from {@link #begin} until {@link #end}. */
    EmulatorSession(@Nullable EmulatorSession outer, List<String> waivers) throws IOException {
        this.outer = outer;
        this.waivers = String.join(",", waivers);
        log = Files.createTempFile("ccl4j-emulator-", ".log").toAbsolutePath();
    }

    /** The calls, violations and injected faults of this test so far. */
    public CallLog log() {
        return CallLog.read(log);
    }

    /**
     * Replaces the faults for the rest of this test, and counts calls afresh. Whatever the earlier faults stall goes
     * on. A device that ccl4j has lost stays lost until the test ends.
     *
     * @param rules as in {@link EmulatedDevices#faults}
     * @throws IllegalArgumentException if a rule cannot be parsed
     */
    public synchronized void inject(String... rules) {
        if (ended) throw new IllegalStateException("the test that this session belongs to has ended");
        String replacement = String.join(",", rules);
        EmulatorControl.configure(log.toString(), replacement, waivers);
        faults = replacement;
    }

    /** The variables that put another process on the emulator, with this test's log, faults and waivers. */
    public synchronized Map<String, String> environment() {
        Map<String, String> variables =
                new HashMap<>(Map.of("CCL4J_EMULATE", "1", "CCL4J_EMULATOR_LOG", log.toString()));
        if (!faults.isEmpty()) variables.put("CCL4J_EMULATOR_FAULTS", faults);
        if (!waivers.isEmpty()) variables.put("CCL4J_EMULATOR_WAIVE", waivers);
        return Map.copyOf(variables);
    }

    void begin(List<String> rules) {
        EmulatorControl.setOn(true);
        if (!Cann.load().isEmulated() || !Nvidia.load().isEmulated()) {
            throw new IllegalStateException("This JVM has already loaded a vendor's own libraries, and cannot load the"
                    + " emulator too. Run the tests with @EmulatedDevices in another JVM, or set CCL4J_EMULATE=1.");
        }
        inject(rules.toArray(String[]::new));
    }

    /** Returns the violations. */
    synchronized List<String> end() throws IOException {
        ended = true;
        try {
            if (outer != null) {
                outer.resume();
            } else {
                EmulatorControl.setOn(false);
                EmulatorControl.configure("", "", "");
            }
            forgetLostDevices();
            return log().violations();
        } finally {
            Files.delete(log);
        }
    }

    /** ccl4j gives a failed device up for the life of the JVM, which would fail every later test. It has no API to undo that. */
    private static void forgetLostDevices() {
        try {
            Method forget = Class.forName("io.ccl4j.internal.dispatch.device.Accelerator")
                    .getDeclaredMethod("forgetLostDevices");
            forget.setAccessible(true);
            forget.invoke(null);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("ccl4j-junit and ccl4j-core must be of the same version", e);
        }
    }

    private synchronized void resume() {
        inject(faults);
    }
}
