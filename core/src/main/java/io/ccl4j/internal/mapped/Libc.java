package io.ccl4j.internal.mapped;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Locale;

/**
 * The C library's calls for memory, on Linux. Linking a signature takes tens of milliseconds, so all share one: x86-64
 * and aarch64 pass up to six integers in registers, and a function ignores those that it does not take.
 */
enum Libc {
    SHMGET,
    SHMAT,
    SHMDT,
    SHMCTL,
    MMAP,
    MADVISE,
    GETRLIMIT,
    SYSCONF;

    static final long FAILED = -1;

    private static final MethodHandle CALL = Linker.nativeLinker()
            .downcallHandle(
                    FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));

    @SuppressWarnings("ImmutableEnumChecker") // It has length 0.
    private final MemorySegment address =
            Linker.nativeLinker().defaultLookup().findOrThrow(name().toLowerCase(Locale.ROOT));

    /** Calls a function that returns an {@code int}. */
    int callInt(long a, long b, long c) {
        return (int) call(a, b, c);
    }

    long call(long a, long b, long c) {
        return call(a, b, c, 0, 0, 0);
    }

    long call(long a, long b, long c, long d, long e, long f) {
        try {
            return (long) CALL.invokeExact(address, a, b, c, d, e, f);
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new LinkageError("cannot call " + this, impossible);
        }
    }
}
