package io.ccl4j.internal.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.internal.op.Words;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * How ranks meet through the store, with a fixed number of requests each.
 *
 * <p>Rank 0 announces a fresh job id. Every rank appends its card under that id, and the last to do so lets all read
 * them. Rank 0 withdraws the id before anyone can start a next round, and stays until all have read, since the store
 * may be its own. It leaves no key behind.
 */
final class Rendezvous {
    private static final Duration LAST_WORDS = Duration.ofSeconds(2);
    private static final byte[] YES = {1};

    private final StoreClient store;
    private final String prefix;
    private final int rank;
    private final int size;
    private final Duration timeout;
    private final long deadline;
    private UUID job = UUID.randomUUID();

    /** {@code attempt} tells the runs of a restarted job apart, since a launcher's store outlives them. */
    Rendezvous(StoreClient store, String attempt, int rank, int size, Duration timeout, long deadline) {
        this.store = store;
        this.prefix = "ccl4j/" + attempt + "/";
        this.rank = rank;
        this.size = size;
        this.timeout = timeout;
        this.deadline = deadline;
    }

    /** Agrees on the job's id. */
    UUID begin() throws IOException {
        String key = prefix + "job";
        if (rank == 0) {
            store.set(key, (job + " " + size).getBytes(UTF_8));
            return job;
        }
        if (!store.await(List.of(key), remaining())) throw absent(List.of(0));
        String[] words = new String(store.get(key, LAST_WORDS), UTF_8).split(" ", -1);
        job = UUID.fromString(words[0]);
        if (!words[1].equals(String.valueOf(size))) {
            // Rank 0 would otherwise wait out its timeout for a rank that is not coming.
            store.set(key("refusal"), disagreement(words[1]).getBytes(UTF_8));
            store.set(key("full"), YES);
            throw new MismatchException(disagreement(words[1]), List.of(0, rank));
        }
        return job;
    }

    /** Returns every rank's card, in rank order. */
    List<Card> exchange(Card own) throws IOException {
        store.append(key("cards"), own.toLine().getBytes(UTF_8));
        if (store.add(key("joined"), 1) == size) store.set(key("full"), YES);
        // Whoever runs out of time first ends the wait for all, so that each can name the absent.
        if (!store.await(List.of(key("full")), remaining())) store.set(key("full"), YES);
        byte[] refusal = store.check(List.of(key("refusal"))) ? store.get(key("refusal"), LAST_WORDS) : null;
        List<Card> cards = new String(store.get(key("cards"), LAST_WORDS), UTF_8)
                .lines()
                .map(Card::parse)
                .sorted(Comparator.comparingInt(Card::rank))
                .toList();
        leave(cards.size(), refusal == null && cards.size() == size);
        if (refusal != null) throw new MismatchException(new String(refusal, UTF_8), List.of());
        check(cards);
        return cards;
    }

    private void leave(int present, boolean complete) throws IOException {
        if (rank == 0) store.delete(prefix + "job");
        try {
            if (store.add(key("read"), 1) == present) store.set(key("done"), YES);
        } catch (IOException e) {
            // Rank 0 may close the store before the last answer is out.
            if (rank == 0) throw e;
        }
        if (rank != 0) return;
        store.await(List.of(key("done")), complete ? remaining().plus(LAST_WORDS) : LAST_WORDS);
        for (String name : List.of("cards", "joined", "full", "refusal", "read", "done")) store.delete(key(name));
    }

    private void check(List<Card> cards) {
        Set<Integer> present = new HashSet<>();
        for (Card card : cards) {
            if (!present.add(card.rank())) {
                throw new MismatchException("init: two processes claim rank " + card.rank(), List.of(card.rank()));
            }
        }
        if (present.size() < size) {
            throw absent(IntStream.range(0, size)
                    .boxed()
                    .filter(each -> !present.contains(each))
                    .toList());
        }
    }

    private String disagreement(String leadersSize) {
        return "init: the ranks disagree on WORLD_SIZE: rank 0 has " + leadersSize + "; rank " + rank + " has " + size;
    }

    private CclTimeoutException absent(List<Integer> ranks) {
        return new CclTimeoutException(
                "init timed out after " + Words.duration(timeout) + ": " + Words.ranks(ranks) + " never arrived",
                ranks);
    }

    private String key(String name) {
        return prefix + job + "/" + name;
    }

    private Duration remaining() {
        return Duration.ofNanos(Math.max(deadline - System.nanoTime(), 1));
    }
}
