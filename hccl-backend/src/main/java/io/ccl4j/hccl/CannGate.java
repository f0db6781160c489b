package io.ccl4j.hccl;

import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/**
 * One thread's way into CANN. The JVM's threads run on while it exits, so CANN can be shut down only once the gates are
 * shut and nobody is inside.
 */
final class CannGate implements AutoCloseable {
    private static final Set<CannGate> ALL = Collections.newSetFromMap(new WeakHashMap<>());
    private static final ThreadLocal<CannGate> OWN = ThreadLocal.withInitial(CannGate::register);
    private static volatile boolean shut;

    /** Only its own thread writes this. */
    private final AtomicBoolean inside = new AtomicBoolean();

    private int depth;

    private CannGate() {}

    private static synchronized CannGate register() {
        var gate = new CannGate();
        ALL.add(gate);
        return gate;
    }

    /** Comes before calls into CANN, and closing the result after them. Once the gates are shut, it never returns. */
    static CannGate enter() {
        CannGate gate = OWN.get();
        if (gate.depth++ > 0) return gate;
        gate.inside.set(true);
        while (shut) {
            gate.inside.set(false);
            var _ = Thread.interrupted();
            LockSupport.park();
        }
        return gate;
    }

    @Override
    public void close() {
        if (--depth == 0) inside.setRelease(false);
    }

    static void shutAll() {
        shut = true;
    }

    static synchronized boolean isNobodyInside() {
        return ALL.stream().noneMatch(gate -> gate.inside.get());
    }
}
