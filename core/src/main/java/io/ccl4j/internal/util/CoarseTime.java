package io.ccl4j.internal.util;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** The time of Linux's latest tick, which costs a third of {@link System#nanoTime()}. The JVM links it on first use. */
final class CoarseTime {
    private static final int CLOCK_MONOTONIC_COARSE = 6;
    private static final MethodHandle CLOCK_GETTIME = Linker.nativeLinker()
            .downcallHandle(
                    Linker.nativeLinker().defaultLookup().findOrThrow("clock_gettime"),
                    FunctionDescriptor.of(JAVA_INT, JAVA_INT, ADDRESS),
                    Linker.Option.critical(true));
    private static final ThreadLocal<CoarseTime> OF_THREAD = ThreadLocal.withInitial(CoarseTime::new);

    private final long[] timespec = new long[2];
    private final MemorySegment segment = MemorySegment.ofArray(timespec);

    private CoarseTime() {}

    static long nanos() {
        CoarseTime own = OF_THREAD.get();
        try {
            if ((int) CLOCK_GETTIME.invokeExact(CLOCK_MONOTONIC_COARSE, own.segment) != 0) return System.nanoTime();
        } catch (RuntimeException | Error unchecked) {
            throw unchecked;
        } catch (Throwable impossible) {
            throw new LinkageError("cannot call clock_gettime", impossible);
        }
        return own.timespec[0] * 1_000_000_000 + own.timespec[1];
    }
}
