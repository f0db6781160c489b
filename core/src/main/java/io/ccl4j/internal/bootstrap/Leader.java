package io.ccl4j.internal.bootstrap;

import static java.util.stream.Collectors.joining;

import io.ccl4j.CclException;
import io.ccl4j.internal.bootstrap.RendezvousResult.Outcome;
import io.ccl4j.internal.bootstrap.RendezvousStore.JobKey;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Log;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Rank 0's part in the rendezvous. */
final class Leader implements Rendezvous {
    /**
     * A record with a wrong signature comes from a stranger, or from a rank that has another secret. If the rank that
     * it names does not arrive within this time, the second is assumed.
     */
    private static final long UNVERIFIED_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** After a round this long, the followers that came first are asked whether they are still alive. */
    private static final long STALE_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** How long ranks may be absent before a doubt about the store's address is logged. */
    private static final long WARNING_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final long LAST_SIGNAL_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    /** In every version of the protocol, a follower's record starts with its rank. */
    private static final Pattern RANK = Pattern.compile("(\\d{1,9}) ");

    private record Claim(SignedRecord line, long since) {}

    private final RendezvousStore store;
    private final int size;
    private final StoreAccess.Whereabouts whereabouts;
    private final List<String> jobsToClear = new ArrayList<>();
    private final Map<String, PeerInfo> followers = new LinkedHashMap<>();
    private final Map<Integer, Claim> unverified = new TreeMap<>();
    /** The nonces of the round before. A follower that is in this round too was alive after that one. */
    private Set<String> earlier = Set.of();

    private String job = "";
    private long roundStart;
    private boolean hasWarned;
    private boolean outOfTime;

    Leader(RendezvousStore store, int size, StoreAccess.Whereabouts whereabouts) {
        this.whereabouts = whereabouts;
        this.store = store;
        this.size = size;
    }

    @Override
    public UUID begin() throws IOException {
        job = UUID.randomUUID().toString();
        jobsToClear.add(job);
        roundStart = System.nanoTime();
        earlier = Set.copyOf(followers.keySet());
        followers.clear();
        unverified.clear();
        List<SignedRecord> stale = store.read(store.announcement());
        announce();
        if (!stale.isEmpty()) {
            // Wakes the ranks that wait in the round before, or on a rank 0 that was killed.
            jobsToClear.add(stale.getFirst().id());
            store.signal(stale.getFirst().id(), JobKey.RESULT);
            store.signal(stale.getFirst().id(), JobKey.REFUSED);
        }
        return UUID.fromString(job);
    }

    private void announce() throws IOException {
        store.set(store.announcement(), job, String.valueOf(size));
    }

    @Override
    public @Nullable List<PeerInfo> exchange(PeerInfo own) throws IOException {
        RendezvousResult result;
        while (true) {
            store.await(store.key(job, JobKey.ARRIVAL_SIGNAL), store.deadline());
            readPeers();
            if (needsAnotherRound()) return null;
            result = decide(own);
            if (result != null) break;
            warnOfDoubt();
            announce();
        }
        // The announcement goes first, so that no follower can mistake it for that of the next init.
        store.delete(store.announcement());
        publish(result);
        store.clear(jobsToClear);
        return result.peers();
    }

    private boolean needsAnotherRound() {
        if (outOfTime || earlier.containsAll(followers.keySet())) return false;
        if (followers.values().stream().anyMatch(peer -> peer.size() != size)) return false;
        Map<Integer, String> claims = new HashMap<>();
        for (var follower : followers.entrySet()) {
            String rival = claims.put(follower.getValue().rank(), follower.getKey());
            if (rival != null && !earlier.containsAll(List.of(rival, follower.getKey()))) return true;
        }
        return size > 2 && claims.size() == size - 1 && RendezvousStore.isPast(roundStart + STALE_NANOS);
    }

    private void warnOfDoubt() {
        if (hasWarned || whereabouts.doubt().isEmpty() || !RendezvousStore.isPast(roundStart + WARNING_NANOS)) return;
        hasWarned = true;
        Log.log(Level.WARNING, "init: rank 0 is still waiting for other ranks. " + whereabouts, null);
    }

    private void readPeers() throws IOException {
        // The clock is read first, so that a pause of this process cannot count against ranks that came in time.
        outOfTime = RendezvousStore.isPast(store.deadline());
        for (SignedRecord line : store.read(store.key(job, JobKey.PEERS))) {
            if (!line.isValid()) noteUnverified(line);
            else if (line.text().equals(Follower.OUT_OF_TIME)) outOfTime = true;
            else register(line);
        }
        if (unverified.isEmpty()) return;
        String nonces =
                unverified.values().stream().map(claim -> claim.line().id()).collect(joining(" "));
        store.set(store.key(job, JobKey.REFUSED), job, nonces);
    }

    private void register(SignedRecord line) {
        try {
            PeerInfo peer = PeerInfo.parse(line.text());
            if (peer.rank() > 0 && peer.rank() < peer.size()) followers.put(line.id(), peer);
        } catch (CclException junk) {
            // Without a secret, anyone can write a valid line.
        }
    }

    private void noteUnverified(SignedRecord line) {
        Matcher claimed = RANK.matcher(line.text());
        int rank = claimed.lookingAt() ? Integer.parseInt(claimed.group(1)) : 0;
        if (rank == 0 || rank >= size) return;
        Claim before = unverified.get(rank);
        unverified.put(rank, new Claim(line, before == null ? System.nanoTime() : before.since()));
    }

    /** Returns null while rank 0 should go on waiting for followers. */
    private @Nullable RendezvousResult decide(PeerInfo own) {
        Set<Integer> present = new HashSet<>(Set.of(0));
        boolean ended = outOfTime || followers.size() >= size - 1;
        for (PeerInfo peer : followers.values()) {
            int rank = peer.rank();
            if (peer.size() != size) {
                String sizes = "rank 0 has " + size + "; rank " + rank + " has " + peer.size();
                return failure(Outcome.MISMATCH, List.of(0, rank), "the ranks disagree on WORLD_SIZE: " + sizes);
            }
            if (!present.add(rank) && ended) {
                return failure(Outcome.MISMATCH, List.of(rank), "two processes claim rank " + rank);
            }
        }
        List<Integer> absent = IntStream.range(0, size)
                .filter(rank -> !present.contains(rank))
                .boxed()
                .toList();
        if (absent.isEmpty()) return decideComplete(own);
        for (int rank : absent) {
            Claim claim = unverified.get(rank);
            if (claim == null) continue;
            if (ended || claim.line().isAuthentic() || RendezvousStore.isPast(claim.since() + UNVERIFIED_NANOS)) {
                return failure(Outcome.MISMATCH, List.of(rank), claim.line().disagreement(rank, 0, store.secret()));
            }
        }
        return ended
                ? failure(Outcome.TIMEOUT, absent, store.timedOut(absent) + ". " + whereabouts + arrivals())
                : null;
    }

    private String arrivals() {
        List<String> hosts = followers.values().stream()
                .map(peer -> peer.host() + " (" + peer.address().getAddress().getHostAddress() + ")")
                .distinct()
                .toList();
        if (hosts.isEmpty()) return ". No other rank came";
        String more = hosts.size() > ErrorText.MOST_RANKS ? " and others" : "";
        return ". Ranks came from " + hosts.stream().limit(ErrorText.MOST_RANKS).collect(joining(", ")) + more;
    }

    private RendezvousResult decideComplete(PeerInfo own) {
        List<PeerInfo> peers = new ArrayList<>(List.of(own));
        peers.addAll(followers.values());
        List<String> lines = peers.stream().map(PeerInfo::toLine).toList();
        return new RendezvousResult(Outcome.COMPLETE, List.copyOf(followers.keySet()), List.of(), lines);
    }

    private RendezvousResult failure(Outcome outcome, List<Integer> ranks, String message) {
        return new RendezvousResult(outcome, List.copyOf(followers.keySet()), ranks, List.of(message));
    }

    /** Returns once every follower has read the result, or the time for that is over. */
    private void publish(RendezvousResult result) throws IOException {
        long now = System.nanoTime();
        long left = result.outcome() == Outcome.COMPLETE ? Math.max(store.deadline() - now, 0) : 0;
        long limit = now + left + RendezvousStore.GRACE_NANOS;
        Set<String> unread = new HashSet<>(result.nonces());
        String signalKey = store.key(job, JobKey.ACK_SIGNAL);
        boolean signalled = true;
        while (!unread.isEmpty() && !RendezvousStore.isPast(limit)) {
            store.set(store.key(job, JobKey.RESULT), job, result.toText());
            signalled = store.await(signalKey, limit);
            for (SignedRecord ack : store.read(store.key(job, JobKey.ACKS))) {
                if (ack.isValid()) unread.remove(ack.id());
            }
        }
        // The last follower may be about to set the signal key, which must not be left behind.
        if (!signalled && unread.isEmpty()) store.await(signalKey, System.nanoTime() + LAST_SIGNAL_NANOS);
    }
}
