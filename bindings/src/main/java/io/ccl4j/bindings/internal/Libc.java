package io.ccl4j.bindings.internal;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** The two services of the C library that make a vendor's library safe to load into a JVM. */
public final class Libc {
    /** HUP, INT, QUIT, ILL, TRAP, BUS, FPE, SEGV, USR2, PIPE, TERM and XFSZ, on both architectures. */
    private static final int[] JVM_SIGNALS = {1, 2, 3, 4, 5, 7, 8, 11, 12, 13, 15, 25};

    /** Room for a {@code struct sigaction}. */
    private static final long ACTION_BYTES = 256;

    private final MethodHandle setenv = function("setenv", ADDRESS, ADDRESS, JAVA_INT);
    private final MethodHandle sigaction = function("sigaction", JAVA_INT, ADDRESS, ADDRESS);

    /** Sets a variable for native code. {@link System#getenv} may not show it. */
    public void setVariable(String name, String value) {
        try (Arena arena = Arena.ofConfined()) {
            call(setenv, arena.allocateFrom(name), arena.allocateFrom(value), 1);
        }
    }

    /** Runs the action, then puts back the handlers of the signals that the JVM relies on. */
    public void keepingSignalHandlers(Runnable action) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment[] saved = new MemorySegment[JVM_SIGNALS.length];
            for (int i = 0; i < saved.length; i++) saved[i] = signalAction(JVM_SIGNALS[i], arena);
            try {
                action.run();
            } finally {
                for (int i = 0; i < saved.length; i++) setSignalAction(JVM_SIGNALS[i], saved[i]);
            }
        }
    }

    MemorySegment signalAction(int signal, Arena arena) {
        MemorySegment action = arena.allocate(ACTION_BYTES, Long.BYTES);
        call(sigaction, signal, NULL, action);
        return action;
    }

    void setSignalAction(int signal, MemorySegment action) {
        call(sigaction, signal, action, NULL);
    }

    private static MethodHandle function(String name, MemoryLayout... parameters) {
        Linker linker = Linker.nativeLinker();
        return linker.downcallHandle(
                linker.defaultLookup().findOrThrow(name), FunctionDescriptor.of(JAVA_INT, parameters));
    }

    private static void call(MethodHandle function, Object... arguments) {
        int status;
        try {
            status = (int) function.invokeWithArguments(arguments);
        } catch (Throwable e) {
            throw new IllegalStateException("Cannot call the C library: " + e, e);
        }
        if (status != 0)
            throw new IllegalStateException("The C library refused to set a variable or a signal handler.");
    }
}
