package io.ccl4j.internal.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.internal.op.Words;
import io.ccl4j.transport.link.Secret;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The store as one init uses it: keys that hold {@link Sealed} lines, and waits that end by init's deadline. */
final class Noticeboard {
    /** How long a rank that has given up waits for the others to hear of it. */
    static final long LAST_WORDS_NANOS = TimeUnit.SECONDS.toNanos(2);

    /**
     * A launcher's store outlives a restart, and only the job's id tells the runs apart. torchrun's count of restarts
     * would not do: a node that restarts for another's failure does not count it.
     */
    private static final String PREFIX = "ccl4j/";

    private static final long FIRST_LOOK_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long RAREST_LOOK_NANOS = TimeUnit.SECONDS.toNanos(16);
    private static final long POLL_MILLIS = 50;

    /** The keys of one job id. */
    enum Topic {
        CARDS,
        CARD_COUNT,
        CARD_BELL,
        /** The nonces of cards that rank 0 has seen and cannot verify. */
        REFUSED,
        VERDICT,
        RECEIPTS,
        RECEIPT_COUNT,
        RECEIPT_BELL
    }

    private final StoreClient store;
    private final Secret secret;
    private final Duration timeout;
    private final long deadline;
    private long nextLookNanos = FIRST_LOOK_NANOS;
    private String foundLast = "";

    Noticeboard(StoreClient store, Options options, long deadline) {
        this.store = store;
        this.secret = options.secret();
        this.timeout = options.timeout();
        this.deadline = deadline;
    }

    static boolean isPast(long time) {
        return System.nanoTime() - time >= 0;
    }

    Secret secret() {
        return secret;
    }

    long deadline() {
        return deadline;
    }

    /** Where rank 0 announces the job's id. */
    String announcement() {
        return PREFIX + "job";
    }

    String key(String job, Topic topic) {
        return PREFIX + job + "/" + topic;
    }

    void set(String key, String id, String text) throws IOException {
        store.set(key, Sealed.write(secret, key, id, text));
    }

    void append(String key, String id, String text) throws IOException {
        store.append(key, Sealed.write(secret, key, id, text));
    }

    /** The key's lines without the junk, valid or not. */
    List<Sealed> read(String key) throws IOException {
        return new String(store.peek(key), UTF_8)
                .lines()
                .flatMap(line -> Sealed.read(secret, key, line).stream())
                .toList();
    }

    void delete(String key) throws IOException {
        store.delete(key);
    }

    void ring(String job, Topic bell) throws IOException {
        set(key(job, bell), job, "");
    }

    /** Counts this rank, and rings if it is the last or the counter is spoilt. */
    void count(String job, Topic counter, int expected, Topic bell) throws IOException {
        try {
            if (store.add(key(job, counter), 1) != expected) return;
        } catch (InterruptedIOException e) {
            throw e;
        } catch (IOException noNumber) {
            // If it is the store that has gone, the bell says so.
        }
        ring(job, bell);
    }

    /**
     * Waits until the key exists, it is time to look around, or {@code limit} has come, and tells whether it exists. A
     * caller that asks again for a key that exists has found it wanting, and is slowed to a poll.
     */
    boolean await(String key, long limit) throws IOException {
        if (key.equals(foundLast)) pause();
        long nanos = Math.clamp(limit - System.nanoTime(), 1, nextLookNanos);
        boolean found = store.await(List.of(key), Duration.ofNanos(nanos));
        if (!found) nextLookNanos = Math.min(2 * nextLookNanos, RAREST_LOOK_NANOS);
        foundLast = found ? key : "";
        return found;
    }

    static void pause() throws InterruptedIOException {
        try {
            Thread.sleep(POLL_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while waiting for the other ranks");
        }
    }

    String timedOut(List<Integer> absent) {
        return "init timed out after " + Words.duration(timeout) + ": " + Words.ranks(absent) + " never arrived";
    }

    /** Removes the keys of these job ids. */
    void clear(Collection<String> jobs) throws IOException {
        for (String job : jobs) {
            for (Topic topic : Topic.values()) store.delete(key(job, topic));
        }
    }
}
