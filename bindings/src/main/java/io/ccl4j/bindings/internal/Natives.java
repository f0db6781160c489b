package io.ccl4j.bindings.internal;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** What the checked calls of every vendor need. */
public final class Natives {
    private static final ThreadLocal<MemorySegment> OUT =
            ThreadLocal.withInitial(() -> Arena.ofAuto().allocate(JAVA_LONG, 3));

    private Natives() {}

    /** This thread's room for out-parameters, three longs wide, so that polling allocates nothing. */
    public static MemorySegment out() {
        return OUT.get();
    }

    /** A C string that a generated function has returned, or nothing for a null pointer. */
    public static String text(MemorySegment string) {
        return string.address() == 0 ? "" : string.getString(0).strip();
    }
}
