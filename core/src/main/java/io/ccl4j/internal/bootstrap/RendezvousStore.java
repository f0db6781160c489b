package io.ccl4j.internal.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.transport.link.Secret;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The store as one init uses it: keys that hold {@link SignedRecord}s, and waits that end by init's deadline. */
final class RendezvousStore {
    /** How long a rank that has given up waits for the others to hear of it. */
    static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(2);

    /**
     * A launcher's store outlives a restart, and only the job's id tells the runs apart. torchrun's count of restarts
     * would not do: a node that restarts for another's failure does not count it.
     */
    private static final String PREFIX = "ccl4j/";

    /** A setting that only an {@link Invitation} gives. It keeps a growing group apart from an init, and from another. */
    static final String MEETING = "meeting of a growing group";

    private static final long FIRST_CHECK_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long RAREST_CHECK_NANOS = TimeUnit.SECONDS.toNanos(16);
    static final long LONGEST_PAUSE_MILLIS = 50;

    /**
     * The keys of one job id. Their names in the store never change, so that two versions can report their mismatch.
     */
    enum JobKey {
        PEERS("CARDS"),
        ARRIVAL_COUNT("CARD_COUNT"),
        ARRIVAL_SIGNAL("CARD_BELL"),
        /** The nonces of the records whose signatures rank 0 could not verify. */
        REFUSED("REFUSED"),
        RESULT("VERDICT"),
        ACKS("RECEIPTS"),
        ACK_COUNT("RECEIPT_COUNT"),
        ACK_SIGNAL("RECEIPT_BELL");

        private final String inStore;

        JobKey(String inStore) {
            this.inStore = inStore;
        }
    }

    private final StoreClient store;
    private final Secret secret;
    private final String announcement;
    private final Duration timeout;
    private final long deadline;
    private final PyTorchKeys pyTorchKeys;
    private long nextCheckNanos = FIRST_CHECK_NANOS;
    private String foundLast = "";
    private long pauseMillis = 1;

    RendezvousStore(StoreClient store, Options options, long deadline) {
        this.store = store;
        this.secret = options.secret();
        this.announcement = (PREFIX + "job").concat(options.get(MEETING).orElse(""));
        this.timeout = options.timeout();
        this.deadline = deadline;
        pyTorchKeys = new PyTorchKeys(store, options);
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
        return announcement;
    }

    String key(String job, JobKey name) {
        return PREFIX + job + "/" + name.inStore;
    }

    void set(String key, String id, String text) throws IOException {
        store.set(key, SignedRecord.write(secret, key, id, text));
    }

    void append(String key, String id, String text) throws IOException {
        store.append(key, SignedRecord.write(secret, key, id, text));
    }

    /** The records under a key, with or without a valid signature. Lines that are no records are left out. */
    List<SignedRecord> read(String key) throws IOException {
        return new String(store.peek(key), UTF_8)
                .lines()
                .flatMap(line -> SignedRecord.read(secret, key, line).stream())
                .toList();
    }

    void delete(String key) throws IOException {
        store.delete(key);
    }

    void signal(String job, JobKey signalKey) throws IOException {
        set(key(job, signalKey), job, "");
    }

    /** Increments a counter. The last rank to do so wakes rank 0, as does one that finds the counter corrupt. */
    void count(String job, JobKey counter, int expected, JobKey signalKey) throws IOException {
        try {
            if (store.add(key(job, counter), 1) != expected) return;
        } catch (InterruptedIOException e) {
            throw e;
        } catch (IOException noNumber) {
            // If the store itself has gone, the request below throws.
        }
        signal(job, signalKey);
    }

    /**
     * Waits until the key exists, {@code limit} has come, or it is time for the caller's periodic check, and tells
     * whether the key exists. A caller that asks again for a key that exists could not use its value, so that wait
     * begins with a pause, which is short at first.
     */
    boolean await(String key, long limit) throws IOException {
        if (key.equals(foundLast)) {
            pause(pauseMillis);
            pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);
        }
        long nanos = Math.clamp(limit - System.nanoTime(), 1, nextCheckNanos);
        boolean found = store.await(List.of(key), Duration.ofNanos(nanos));
        if (!found) nextCheckNanos = Math.min(2 * nextCheckNanos, RAREST_CHECK_NANOS);
        if (!found) pyTorchKeys.look();
        foundLast = found ? key : "";
        return found;
    }

    static void pause(long millis) throws InterruptedIOException {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while waiting for the other ranks");
        }
    }

    String timedOut(List<Integer> absent) {
        return "init timed out after " + ErrorText.duration(timeout) + ": " + ErrorText.ranks(absent) + " never arrived"
                + pyTorchKeys.advice();
    }

    /** Removes the keys of these job ids. */
    void clear(Collection<String> jobs) throws IOException {
        for (String job : jobs) {
            for (JobKey name : JobKey.values()) store.delete(key(job, name));
        }
    }
}
