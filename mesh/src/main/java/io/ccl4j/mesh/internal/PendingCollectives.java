package io.ccl4j.mesh.internal;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import java.util.ArrayDeque;
import java.util.LinkedHashSet;
import java.util.Queue;

/**
 * The collectives that this rank has yet to make in one call, so that it can release its peers if it fails first.
 *
 * <p>A redistribution sends nothing but its collectives, so it has no message that could carry a failure. A rank that
 * fails starts a barrier instead, in each group where its peers expect a collective, and does not wait for it. If all
 * members of a group have failed, their barriers match, and the group stays usable. Otherwise the barrier meets the
 * collective, and the other members get a {@link MismatchException} at once. They then do the same in their own
 * remaining groups, so the failure reaches every rank whose result depends on the rank that failed.
 */
public final class PendingCollectives {
    private static final String BARRIER_HINT = "A rank that makes a barrier in place of a mesh's collective has failed"
            + " earlier in the same call. The exception on that rank gives the cause.";

    private static final ScopedValue<Boolean> RELEASING_PEERS = ScopedValue.newInstance();

    private final Queue<ProcessGroup> groups = new ArrayDeque<>();

    /**
     * Whether this thread is starting a barrier that stands for a failure, rather than one that the program asked for.
     */
    public static boolean isReleasingPeers() {
        return RELEASING_PEERS.isBound();
    }

    /** Notes a collective in this group, which follows those that were added before. */
    void add(ProcessGroup group) {
        groups.add(group);
    }

    /** Makes the next collective. */
    void runNext(Runnable collective) {
        try {
            collective.run();
        } catch (MismatchException e) {
            String message = String.valueOf(e.getMessage());
            if (!message.lines().findFirst().orElse("").contains("barrier")) throw e;
            var explained = new MismatchException(message + "\n" + BARRIER_HINT, e.ranks());
            explained.addSuppressed(e);
            throw explained;
        }
        groups.remove();
    }

    /** Releases the ranks that wait, or will wait, for this rank in the remaining collectives. */
    public void abandon(Throwable cause) {
        // After a timeout, the peers in the other groups have waited about as long, and are timing out too.
        if (cause instanceof CclTimeoutException) return;
        for (ProcessGroup group : new LinkedHashSet<>(groups)) {
            if (group.failure().isPresent()) continue;
            try {
                ScopedValue.where(RELEASING_PEERS, true).run(() -> {
                    var _ = group.async().barrier();
                });
            } catch (RuntimeException _) {
                // The group is closed or has just failed, and either of those releases its other members.
            }
        }
    }
}
