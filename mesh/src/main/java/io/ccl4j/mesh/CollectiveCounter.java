package io.ccl4j.mesh;

import io.ccl4j.OperationListener;
import io.ccl4j.OperationRecord;
import io.ccl4j.ProcessGroup;
import io.ccl4j.mesh.internal.PendingCollectives;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;

/**
 * A scope that counts the collectives which this rank issues in a group and in all groups and meshes made from it, on
 * any thread. Scopes may nest, and each counts all that happens inside it.
 *
 * {@snippet :
 * try (var counter = CollectiveCounter.open(world);
 *         Tensor full = sharded.full()) {
 *     IO.println(counter.counts()); // {ALL_GATHER=1}
 * }
 * }
 */
public final class CollectiveCounter implements AutoCloseable {
    /** What is counted: the collectives on tensors, blocking or not, and barriers. */
    public enum Kind {
        BROADCAST,
        ALL_REDUCE,
        REDUCE,
        ALL_GATHER,
        GATHER,
        SCATTER,
        REDUCE_SCATTER,
        ALL_TO_ALL,
        BARRIER
    }

    private static final Map<String, Kind> BY_METHOD = Map.of(
            "broadcast", Kind.BROADCAST,
            "allReduce", Kind.ALL_REDUCE,
            "reduce", Kind.REDUCE,
            "allGather", Kind.ALL_GATHER,
            "gather", Kind.GATHER,
            "scatter", Kind.SCATTER,
            "reduceScatter", Kind.REDUCE_SCATTER,
            "allToAll", Kind.ALL_TO_ALL,
            "barrier", Kind.BARRIER,
            "monitoredBarrier", Kind.BARRIER);

    private final ProcessGroup group;
    private final Map<Kind, Long> counts = new EnumMap<>(Kind.class);
    private final OperationListener listener = new OperationListener() {
        @Override
        public void onStart(String operation) {
            Kind kind = BY_METHOD.get(operation);
            if (kind != null && !PendingCollectives.isReleasingPeers()) add(kind);
        }

        @Override
        public void onEnd(OperationRecord record) {}
    };

    private CollectiveCounter(ProcessGroup group) {
        this.group = group;
    }

    /** Starts to count from zero. */
    public static CollectiveCounter open(ProcessGroup group) {
        var counter = new CollectiveCounter(group);
        group.addListener(counter.listener);
        return counter;
    }

    public long total() {
        return counts().values().stream().mapToLong(Long::longValue).sum();
    }

    public long count(Kind kind) {
        return counts().getOrDefault(kind, 0L);
    }

    /** The counts so far, without the kinds that have not occurred. */
    public synchronized Map<Kind, Long> counts() {
        return Collections.unmodifiableMap(new EnumMap<>(counts));
    }

    /** Stops counting. The counts stay readable, and closing twice is harmless. */
    @Override
    public void close() {
        group.removeListener(listener);
    }

    @Override
    public String toString() {
        return counts().toString();
    }

    private synchronized void add(Kind kind) {
        counts.merge(kind, 1L, Long::sum);
    }
}
