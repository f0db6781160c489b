package io.ccl4j.internal.bootstrap;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.internal.bootstrap.RendezvousStore.JobKey;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The part in the rendezvous of every rank but 0. */
final class Follower implements Rendezvous {
    /** What a follower writes at its deadline. Rank 0 then ends every rank's wait, naming those that are absent. */
    static final String OUT_OF_TIME = "out of time";

    private final RendezvousStore store;
    private final StoreAccess.Whereabouts whereabouts;
    private final String nonce = UUID.randomUUID().toString();
    private @Nullable SignedRecord announcement;

    Follower(RendezvousStore store, StoreAccess.Whereabouts whereabouts) {
        this.whereabouts = whereabouts;
        this.store = store;
    }

    @Override
    public UUID begin() throws IOException {
        while (announcement == null) {
            if (RendezvousStore.isPast(store.deadline())) throw noLeader("");
            if (store.await(store.announcement(), store.deadline()))
                announcement = announced().orElse(null);
        }
        return UUID.fromString(announcement.id());
    }

    @Override
    public @Nullable List<PeerInfo> exchange(PeerInfo own) throws IOException {
        SignedRecord leader = Objects.requireNonNull(announcement);
        String job = leader.id();
        store.append(store.key(job, JobKey.PEERS), nonce, own.toLine());
        boolean agreed = leader.isValid() && leader.text().equals(String.valueOf(own.size()));
        if (agreed) store.count(job, JobKey.ARRIVAL_COUNT, own.size() - 1, JobKey.ARRIVAL_SIGNAL);
        else store.signal(job, JobKey.ARRIVAL_SIGNAL);
        if (leader.isAuthentic() && !leader.isValid()) throw refused(leader, own);

        // An announcement with a wrong signature may be stale or forged. Only an answer proves that rank 0 wrote it.
        JobKey name = leader.isValid() ? JobKey.RESULT : JobKey.REFUSED;
        do {
            store.await(store.key(job, name), store.deadline());
            List<SignedRecord> answer = store.read(store.key(job, name));
            if (!leader.isValid()
                    && answer.stream().anyMatch(line -> line.text().contains(nonce))) {
                throw refused(leader, own);
            }
            List<PeerInfo> peers = accept(job, answer);
            if (peers != null) return peers;
            if (isSuperseded(leader)) return null;
            restoreOwnRecord(job, own);
        } while (!RendezvousStore.isPast(store.deadline()));
        if (leader.isValid()) return giveUp(job);
        throw noLeader(
                "; if the store's entry for it is its own, " + leader.disagreement(0, own.rank(), store.secret()));
    }

    private Optional<SignedRecord> announced() throws IOException {
        return store.read(store.announcement()).stream().max((a, b) -> Boolean.compare(a.isValid(), b.isValid()));
    }

    private boolean isSuperseded(SignedRecord leader) throws IOException {
        SignedRecord latest = announced().orElse(leader);
        if (latest.equals(leader) || (leader.isValid() && !latest.isValid())) return false;
        announcement = latest;
        return true;
    }

    private void restoreOwnRecord(String job, PeerInfo own) throws IOException {
        String key = store.key(job, JobKey.PEERS);
        List<SignedRecord> peers = store.read(key);
        if (peers.stream().anyMatch(line -> line.isValid() && line.id().equals(nonce))) return;
        store.append(key, nonce, own.toLine());
        store.signal(job, JobKey.ARRIVAL_SIGNAL);
    }

    private List<PeerInfo> giveUp(String job) throws IOException {
        store.append(store.key(job, JobKey.PEERS), nonce, OUT_OF_TIME);
        store.signal(job, JobKey.ARRIVAL_SIGNAL);
        long limit = System.nanoTime() + RendezvousStore.GRACE_NANOS;
        String key = store.key(job, JobKey.RESULT);
        while (!RendezvousStore.isPast(limit)) {
            List<PeerInfo> peers = store.await(key, limit) ? accept(job, store.read(key)) : null;
            if (peers != null) return peers;
        }
        throw noLeader(", or has stopped since");
    }

    /** Acts on the result for this rank, if there is one. */
    private @Nullable List<PeerInfo> accept(String job, List<SignedRecord> lines) {
        for (SignedRecord line : lines) {
            if (!RendezvousResult.answers(line, nonce)) continue;
            RendezvousResult result = RendezvousResult.parse(line.text());
            try {
                store.append(store.key(job, JobKey.ACKS), nonce, "");
                store.count(job, JobKey.ACK_COUNT, result.nonces().size(), JobKey.ACK_SIGNAL);
            } catch (IOException e) {
                // Rank 0 may close the store before the last answer is out.
            }
            return result.peers();
        }
        return null;
    }

    private MismatchException refused(SignedRecord leader, PeerInfo own) {
        return new MismatchException(
                "init: " + leader.disagreement(0, own.rank(), store.secret()), List.of(0, own.rank()));
    }

    private CclTimeoutException noLeader(String detail) {
        return new CclTimeoutException(store.timedOut(List.of(0)) + detail + ". " + whereabouts, List.of(0));
    }
}
