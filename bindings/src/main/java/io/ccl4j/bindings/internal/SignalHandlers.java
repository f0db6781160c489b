package io.ccl4j.bindings.internal;

import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The handlers of the signals that compiled Java code raises in its normal work, as they were at one moment. If a
 * library takes one over, the JVM's next null check or safepoint ends the process.
 */
public final class SignalHandlers {
    private enum Signal {
        SIGILL(4),
        SIGBUS(7),
        SIGFPE(8),
        SIGSEGV(11);

        final int number;

        Signal(int number) {
            this.number = number;
        }
    }

    private static final Set<String> EVER_RESTORED = new TreeSet<>();

    /** Guarded calls may overlap, and a later one must not take a library's handler for the JVM's. */
    private static @Nullable SignalHandlers beforeGuards;

    private static int guards;

    private final Libc libc = new Libc();
    private final Map<Signal, MemorySegment> actions = new EnumMap<>(Signal.class);

    private SignalHandlers() {
        for (Signal signal : Signal.values()) actions.put(signal, libc.signalAction(signal.number, Arena.ofAuto()));
    }

    /** Notes the handlers as they are now. */
    public static SignalHandlers note() {
        return new SignalHandlers();
    }

    /** Puts back the handlers that have changed since, and returns the names of their signals. */
    public List<String> restore() {
        List<String> changed = new ArrayList<>();
        actions.forEach((signal, action) -> {
            if (handlerOf(libc.signalAction(signal.number, Arena.ofAuto())) == handlerOf(action)) return;
            libc.setSignalAction(signal.number, action);
            changed.add(signal.name());
        });
        return changed;
    }

    /**
     * Runs calls in which a vendor's library loads plugins. If those take a signal over, it gives the signal back
     * afterwards, and logs a warning, since the JVM may crash in between.
     */
    public static void guard(String product, Runnable calls) {
        SignalHandlers before = enterGuard();
        try {
            calls.run();
        } finally {
            List<String> taken = leaveGuard(before);
            if (!taken.isEmpty()) System.getLogger("io.ccl4j.bindings").log(Level.WARNING, advice(product, taken));
        }
    }

    /** The signals that {@link #guard} has had to give back in this process. */
    public static synchronized List<String> everRestored() {
        return List.copyOf(EVER_RESTORED);
    }

    /** Says what to change if the product, or a plugin of it, has taken these signals over. */
    public static String advice(String product, List<String> signals) {
        return ("%s or one of its plugins took %s from the JVM, which can crash it."
                        + " Start the JVM with LD_PRELOAD=%s/lib/libjsig.so.")
                .formatted(product, String.join(", ", signals), System.getProperty("java.home"));
    }

    private static synchronized SignalHandlers enterGuard() {
        if (beforeGuards == null) beforeGuards = note();
        guards++;
        return beforeGuards;
    }

    private static synchronized List<String> leaveGuard(SignalHandlers before) {
        if (--guards == 0) beforeGuards = null;
        List<String> taken = before.restore();
        EVER_RESTORED.addAll(taken);
        return taken;
    }

    /** The handler is the first member of a {@code struct sigaction}, on both architectures. */
    private static long handlerOf(MemorySegment action) {
        return action.get(ValueLayout.JAVA_LONG, 0);
    }
}
