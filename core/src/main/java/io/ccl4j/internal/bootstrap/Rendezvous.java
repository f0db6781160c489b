package io.ccl4j.internal.bootstrap;

import io.ccl4j.internal.config.Options;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * How ranks meet through the store. Each rank makes a number of requests that does not depend on the size of the job.
 *
 * <p>Rank 0, the {@link Leader}, announces a fresh job id. Each {@link Follower} appends its {@link PeerInfo} under
 * that id, with a nonce. Rank 0 withdraws the id and posts a {@link RendezvousResult}. A follower believes a result
 * only if it holds that follower's nonce, so nothing old or replayed is acted on. Rank 0 stays until all have read the
 * result, since it may be hosting the store, and leaves no key behind.
 *
 * <p>A process may die after it has appended its record. So if two claim one rank, or if some have waited for long, rank
 * 0 starts another round under a new id, in which only the living take part.
 *
 * <p>Anyone can write to the store, so only {@link SignedRecord}s are trusted. Counters and signal keys merely wake a
 * rank up, and a rank that waits checks now and then that its own record is still there.
 */
sealed interface Rendezvous permits Leader, Follower {
    /** This rank's part in a rendezvous that must be over by a deadline of {@link System#nanoTime()}. */
    static Rendezvous of(
            int rank,
            int size,
            StoreClient client,
            StoreAccess.Whereabouts whereabouts,
            Options options,
            long deadline) {
        var store = new RendezvousStore(client, options, deadline);
        return rank == 0 ? new Leader(store, size, whereabouts) : new Follower(store, whereabouts);
    }

    /** Returns the job's id. */
    UUID begin() throws IOException;

    /** Returns all the ranks in order, or null if the job id was stale and this rank must begin again. */
    @Nullable
    List<PeerInfo> exchange(PeerInfo own) throws IOException;
}
