package io.ccl4j.internal.group;

import static java.util.stream.Collectors.joining;

import io.ccl4j.CclException;
import io.ccl4j.internal.group.Noticeboard.Topic;
import io.ccl4j.internal.group.Verdict.Outcome;
import java.io.IOException;
import java.util.ArrayList;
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
     * A card that fails the check is a stranger's, or that of a rank with another secret. It is taken for the second if
     * the rank that it claims stays away for this long.
     */
    private static final long DOUBT_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final long BELL_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    /** In every version, a card starts with its rank. */
    private static final Pattern RANK = Pattern.compile("(\\d{1,9}) ");

    private record Claim(Sealed line, long since) {}

    private final Noticeboard board;
    private final int size;
    private final String job = UUID.randomUUID().toString();
    private final List<String> jobsToClear = new ArrayList<>(List.of(job));
    private final Map<String, Card> followers = new LinkedHashMap<>();
    private final Map<Integer, Claim> doubtful = new TreeMap<>();
    private boolean outOfTime;

    Leader(Noticeboard board, int size) {
        this.board = board;
        this.size = size;
    }

    @Override
    public UUID begin() throws IOException {
        List<Sealed> stale = board.read(board.announcement());
        announce();
        if (!stale.isEmpty()) {
            // Wakes the ranks that wait on a rank 0 that was killed.
            jobsToClear.add(stale.getFirst().id());
            board.ring(stale.getFirst().id(), Topic.VERDICT);
            board.ring(stale.getFirst().id(), Topic.REFUSED);
        }
        return UUID.fromString(job);
    }

    private void announce() throws IOException {
        board.set(board.announcement(), job, String.valueOf(size));
    }

    @Override
    public List<Card> exchange(Card own) throws IOException {
        Verdict verdict;
        while (true) {
            board.await(board.key(job, Topic.CARD_BELL), board.deadline());
            readCards();
            verdict = judge(own);
            if (verdict != null) break;
            announce();
        }
        // Before anyone can start a next round.
        board.delete(board.announcement());
        publish(verdict);
        board.clear(jobsToClear);
        return verdict.cards();
    }

    private void readCards() throws IOException {
        // Noted first, so that a pause of this process cannot count against cards that came in time.
        outOfTime = Noticeboard.isPast(board.deadline());
        for (Sealed line : board.read(board.key(job, Topic.CARDS))) {
            if (!line.isValid()) doubt(line);
            else if (line.text().equals(Follower.OUT_OF_TIME)) outOfTime = true;
            else admit(line);
        }
        if (doubtful.isEmpty()) return;
        String nonces =
                doubtful.values().stream().map(claim -> claim.line().id()).collect(joining(" "));
        board.set(board.key(job, Topic.REFUSED), job, nonces);
    }

    private void admit(Sealed line) {
        try {
            Card card = Card.parse(line.text());
            if (card.rank() > 0 && card.rank() < card.size()) followers.put(line.id(), card);
        } catch (CclException junk) {
            // Without a secret, anyone can write a valid line.
        }
    }

    private void doubt(Sealed line) {
        Matcher claimed = RANK.matcher(line.text());
        int rank = claimed.lookingAt() ? Integer.parseInt(claimed.group(1)) : 0;
        if (rank == 0 || rank >= size) return;
        Claim earlier = doubtful.get(rank);
        doubtful.put(rank, new Claim(line, earlier == null ? System.nanoTime() : earlier.since()));
    }

    /** Null while it is too early to say. */
    private @Nullable Verdict judge(Card own) {
        Set<Integer> present = new HashSet<>(Set.of(0));
        boolean ended = outOfTime || followers.size() >= size - 1;
        for (Card card : followers.values()) {
            int rank = card.rank();
            if (card.size() != size) {
                String sizes = "rank 0 has " + size + "; rank " + rank + " has " + card.size();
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
        if (absent.isEmpty()) return judgeComplete(own);
        for (int rank : absent) {
            Claim claim = doubtful.get(rank);
            if (claim == null) continue;
            if (ended || claim.line().isAuthentic() || Noticeboard.isPast(claim.since() + DOUBT_NANOS)) {
                return failure(Outcome.MISMATCH, List.of(rank), claim.line().disagreement(rank, 0, board.secret()));
            }
        }
        return ended ? failure(Outcome.TIMEOUT, absent, board.timedOut(absent)) : null;
    }

    private Verdict judgeComplete(Card own) {
        List<Card> cards = new ArrayList<>(List.of(own));
        cards.addAll(followers.values());
        for (Card other : followers.values()) {
            for (Card card : List.of(own, other)) {
                if (card.isOutOfReachOf(own) || card.isOutOfReachOf(other)) return outOfReach(card);
            }
        }
        List<String> lines = cards.stream().map(Card::toLine).toList();
        return new Verdict(Outcome.COMPLETE, List.copyOf(followers.keySet()), List.of(), lines);
    }

    private Verdict outOfReach(Card card) {
        return failure(
                Outcome.MISMATCH,
                List.of(card.rank()),
                "rank " + card.rank() + " listens on "
                        + card.address().getAddress().getHostAddress()
                        + ", which ranks on other machines cannot call. Set " + Options.MASTER_ADDR
                        + " to an IP address that all can reach, or " + Options.BIND_ADDRESS + " on " + card.host());
    }

    private Verdict failure(Outcome outcome, List<Integer> ranks, String message) {
        return new Verdict(outcome, List.copyOf(followers.keySet()), ranks, List.of(message));
    }

    /** Returns once every follower has read the verdict, or had its time to. */
    private void publish(Verdict verdict) throws IOException {
        long now = System.nanoTime();
        long left = verdict.outcome() == Outcome.COMPLETE ? Math.max(board.deadline() - now, 0) : 0;
        long limit = now + left + Noticeboard.LAST_WORDS_NANOS;
        Set<String> unread = new HashSet<>(verdict.nonces());
        String bell = board.key(job, Topic.RECEIPT_BELL);
        boolean rung = true;
        while (!unread.isEmpty() && !Noticeboard.isPast(limit)) {
            board.set(board.key(job, Topic.VERDICT), job, verdict.toText());
            rung = board.await(bell, limit);
            for (Sealed receipt : board.read(board.key(job, Topic.RECEIPTS))) {
                if (receipt.isValid()) unread.remove(receipt.id());
            }
        }
        // The last reader may be about to ring, which would leave a key behind.
        if (!rung && unread.isEmpty()) board.await(bell, System.nanoTime() + BELL_NANOS);
    }
}
