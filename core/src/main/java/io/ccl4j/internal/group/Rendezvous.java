package io.ccl4j.internal.group;

import java.io.IOException;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * How ranks meet through the store, with a number of requests each that does not depend on how many they are.
 *
 * <p>Rank 0, the {@link Leader}, announces a fresh job id. Each {@link Follower} appends its card under that id with a
 * nonce. Rank 0 withdraws the id and posts a {@link Verdict}, which a follower believes only if its nonce is there, so
 * nothing old or replayed is acted on. Rank 0 stays until all have read, since the store may be its own, and leaves no
 * key behind.
 *
 * <p>Anyone can write to the store. So counters and bells only say when to look, only {@link Sealed} lines count, and a
 * rank that waits looks now and then whether its own line is still there.
 */
sealed interface Rendezvous permits Leader, Follower {
    /** Returns the job's id. */
    UUID begin() throws IOException;

    /** Returns every rank's card in rank order, or null if the id was stale and the rank must begin again. */
    @Nullable
    List<Card> exchange(Card own) throws IOException;
}
