package io.ccl4j.internal.group;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.internal.group.Noticeboard.Topic;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** The part in the rendezvous of every rank but 0. */
final class Follower implements Rendezvous {
    /** Ends the wait for all, so that each can name the absent. */
    static final String OUT_OF_TIME = "out of time";

    private final Noticeboard board;
    private final String nonce = UUID.randomUUID().toString();
    private @Nullable Sealed announcement;

    Follower(Noticeboard board) {
        this.board = board;
    }

    @Override
    public UUID begin() throws IOException {
        while (announcement == null) {
            if (Noticeboard.isPast(board.deadline())) throw noLeader("");
            if (board.await(board.announcement(), board.deadline()))
                announcement = announced().orElse(null);
        }
        return UUID.fromString(announcement.id());
    }

    @Override
    public @Nullable List<Card> exchange(Card own) throws IOException {
        Sealed leader = Objects.requireNonNull(announcement);
        String job = leader.id();
        board.append(board.key(job, Topic.CARDS), nonce, own.toLine());
        boolean agreed = leader.isValid() && leader.text().equals(String.valueOf(own.size()));
        if (agreed) board.count(job, Topic.CARD_COUNT, own.size() - 1, Topic.CARD_BELL);
        else board.ring(job, Topic.CARD_BELL);
        if (leader.isAuthentic() && !leader.isValid()) throw refused(leader, own);

        // An announcement that fails the check may be stale or forged. Only an answer shows a rank 0 behind it.
        Topic topic = leader.isValid() ? Topic.VERDICT : Topic.REFUSED;
        do {
            board.await(board.key(job, topic), board.deadline());
            List<Sealed> answer = board.read(board.key(job, topic));
            if (!leader.isValid()
                    && answer.stream().anyMatch(line -> line.text().contains(nonce))) {
                throw refused(leader, own);
            }
            List<Card> cards = accept(job, answer);
            if (cards != null) return cards;
            if (isSuperseded(leader)) return null;
            restoreCard(job, own);
        } while (!Noticeboard.isPast(board.deadline()));
        if (leader.isValid()) return giveUp(job);
        throw noLeader(
                "; if the store's entry for it is its own, " + leader.disagreement(0, own.rank(), board.secret()));
    }

    private Optional<Sealed> announced() throws IOException {
        return board.read(board.announcement()).stream().max(Comparator.comparing(Sealed::isValid));
    }

    private boolean isSuperseded(Sealed leader) throws IOException {
        Sealed latest = announced().orElse(leader);
        if (latest.equals(leader) || (leader.isValid() && !latest.isValid())) return false;
        announcement = latest;
        return true;
    }

    private void restoreCard(String job, Card own) throws IOException {
        String key = board.key(job, Topic.CARDS);
        List<Sealed> cards = board.read(key);
        if (cards.stream().anyMatch(line -> line.isValid() && line.id().equals(nonce))) return;
        board.append(key, nonce, own.toLine());
        board.ring(job, Topic.CARD_BELL);
    }

    private List<Card> giveUp(String job) throws IOException {
        board.append(board.key(job, Topic.CARDS), nonce, OUT_OF_TIME);
        board.ring(job, Topic.CARD_BELL);
        long limit = System.nanoTime() + Noticeboard.LAST_WORDS_NANOS;
        String key = board.key(job, Topic.VERDICT);
        while (!Noticeboard.isPast(limit)) {
            List<Card> cards = board.await(key, limit) ? accept(job, board.read(key)) : null;
            if (cards != null) return cards;
        }
        throw noLeader(", or has stopped since");
    }

    /** Acts on the verdict for this rank, if there is one. */
    private @Nullable List<Card> accept(String job, List<Sealed> lines) {
        for (Sealed line : lines) {
            if (!Verdict.answers(line, nonce)) continue;
            Verdict verdict = Verdict.parse(line.text());
            try {
                board.append(board.key(job, Topic.RECEIPTS), nonce, "");
                board.count(job, Topic.RECEIPT_COUNT, verdict.nonces().size(), Topic.RECEIPT_BELL);
            } catch (IOException e) {
                // Rank 0 may close the store before the last answer is out.
            }
            return verdict.cards();
        }
        return null;
    }

    private MismatchException refused(Sealed leader, Card own) {
        return new MismatchException(
                "init: " + leader.disagreement(0, own.rank(), board.secret()), List.of(0, own.rank()));
    }

    private CclTimeoutException noLeader(String detail) {
        return new CclTimeoutException(board.timedOut(List.of(0)) + detail, List.of(0));
    }
}
