package io.ccl4j.bindings.internal;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** This process as native libraries see it: its environment, and its end. */
public final class NativeProcess {
    private static final Linker LINKER = Linker.nativeLinker();

    /** Both architectures pass these in registers, and a function ignores those that it does not take. */
    private static final MethodHandle CALL = LINKER.downcallHandle(
            FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));

    private NativeProcess() {}

    /** Sets a variable for native code, unless it has a value there. {@link System#getenv} does not show it. */
    public static void setDefault(String name, String value) {
        try (Arena arena = Arena.ofConfined()) {
            long key = arena.allocateFrom(name).address();
            check("setenv", call(libc("setenv"), key, arena.allocateFrom(value).address(), 0));
        }
    }

    /**
     * Runs a clean-up when the JVM exits: after every shutdown hook has ended, and before the first destructor of a
     * native library. Other threads still run then. {@link Runtime#halt} skips it.
     *
     * <p>If it returns false, throws or passes the limit, the destructors are skipped, since they might never return.
     * The exit status stays the same.
     */
    public static void afterShutdownHooks(BooleanSupplier cleanUp, Duration limit) {
        Runnable arm = () -> new Exit(cleanUp, limit).arm();
        try {
            Runtime.getRuntime().addShutdownHook(new Thread(arm, "ccl4j-exit-hook"));
        } catch (IllegalStateException hooksAreRunning) {
            arm.run();
        }
    }

    /**
     * Listens for the JVM Tool Interface's event VMDeath. It begins to listen only at shutdown, since a JVM that has a
     * listener switches virtual threads more slowly. The numbers are those of the JNI and JVM TI specifications.
     */
    private static final class Exit {
        private static final int GET_ENV = 6;
        private static final int JVMTI_VERSION_1_0 = 0x30010000;
        private static final int SET_EVENT_NOTIFICATION_MODE = 1;
        private static final int SET_EVENT_CALLBACKS = 121;
        private static final int ENABLE = 1;
        private static final int VM_DEATH = 51;
        private static final int FIRST_EVENT = 50;
        private static final long POLL_NANOS = 1_000_000;

        private final MemorySegment onExit = libc("on_exit");
        private final MemorySegment exitAtOnce = libc("_exit");
        private final MemorySegment flush = libc("fflush");
        private final long output = libc("stdout").reinterpret(Long.BYTES).get(JAVA_LONG, 0);
        private final MemorySegment atExit = libc("__cxa_atexit");
        private final long limitNanos;
        private final Thread worker;
        private volatile boolean due;
        private volatile boolean ended;
        private volatile boolean clean;

        Exit(BooleanSupplier cleanUp, Duration limit) {
            limitNanos = limit.toNanos();
            worker = Thread.ofPlatform().daemon().name("ccl4j-exit").unstarted(() -> {
                while (!due) LockSupport.park();
                try {
                    clean = cleanUp.getAsBoolean();
                } finally {
                    ended = true;
                }
            });
        }

        void arm() {
            Arena forEver = Arena.global();
            MemorySegment out = forEver.allocate(JAVA_LONG, 2);
            MemorySegment findVm =
                    SymbolLookup.libraryLookup("libjvm.so", forEver).findOrThrow("JNI_GetCreatedJavaVMs");
            check("JNI_GetCreatedJavaVMs", call(findVm, out.address(), 1, out.address() + Long.BYTES));
            check("GetEnv", callMethod(out.get(JAVA_LONG, 0), GET_ENV, out.address(), JVMTI_VERSION_1_0));
            long jvmti = out.get(JAVA_LONG, 0);
            MemorySegment callbacks = forEver.allocate(ADDRESS, VM_DEATH - FIRST_EVENT + 1);
            callbacks.setAtIndex(
                    ADDRESS,
                    VM_DEATH - FIRST_EVENT,
                    LINKER.upcallStub(listener(), FunctionDescriptor.ofVoid(), forEver));
            worker.start();
            check(
                    "SetEventCallbacks",
                    callMethod(jvmti, SET_EVENT_CALLBACKS, callbacks.address(), callbacks.byteSize()));
            check("SetEventNotificationMode", callMethod(jvmti, SET_EVENT_NOTIFICATION_MODE, ENABLE, VM_DEATH));
        }

        private MethodHandle listener() {
            try {
                return MethodHandles.lookup().bind(this, "onVmDeath", MethodType.methodType(void.class));
            } catch (ReflectiveOperationException e) {
                throw new LinkageError("the listener is missing", e);
            }
        }

        /** It allocates nothing, because a concurrent collector has stopped by now, and the heap may fill up for good. */
        @SuppressWarnings("UnusedMethod") // The JVM calls it.
        private void onVmDeath() {
            due = true;
            LockSupport.unpark(worker);
            long start = System.nanoTime();
            while (!ended && System.nanoTime() - start < limitNanos) LockSupport.parkNanos(POLL_NANOS);
            if (clean) return;
            // Exit handlers run in reverse order, and on_exit passes its handler the exit status.
            call(onExit, exitAtOnce.address(), 0, 0);
            call(atExit, flush.address(), output, 0);
        }

        /** Calls an entry of the function table to which a JavaVM or a jvmtiEnv points. */
        private static int callMethod(long object, int index, long a, long b) {
            MemorySegment table =
                    MemorySegment.ofAddress(object).reinterpret(Long.BYTES).get(ADDRESS, 0);
            return call(table.reinterpret((index + 1L) * Long.BYTES).getAtIndex(ADDRESS, index), object, a, b);
        }
    }

    private static MemorySegment libc(String name) {
        return LINKER.defaultLookup().findOrThrow(name);
    }

    private static int call(MemorySegment function, long a, long b, long c) {
        try {
            return (int) (long) CALL.invokeExact(function, a, b, c, 0L, 0L, 0L);
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new LinkageError("cannot call a native function", impossible);
        }
    }

    private static void check(String function, int status) {
        if (status != 0) throw new IllegalStateException(function + " has failed with " + status);
    }
}
