package io.ccl4j.internal.util;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * Like an {@code AtomicReference} to an enum constant, for a state that changes in every call. It stores a number, since
 * the write barrier of G1 in JDK 25 makes most stores of a reference into a long-lived object cost a memory fence.
 */
@SuppressWarnings("EnumOrdinal") // The numbers never leave this class.
public final class AtomicEnum<E extends Enum<E>> {
    private final E[] constants;
    private final AtomicInteger ordinal;

    public AtomicEnum(E initial) {
        constants = initial.getDeclaringClass().getEnumConstants();
        ordinal = new AtomicInteger(initial.ordinal());
    }

    public E get() {
        return constants[ordinal.get()];
    }

    public void setRelease(E value) {
        ordinal.setRelease(value.ordinal());
    }

    public boolean compareAndSet(E expected, E value) {
        return ordinal.compareAndSet(expected.ordinal(), value.ordinal());
    }
}
