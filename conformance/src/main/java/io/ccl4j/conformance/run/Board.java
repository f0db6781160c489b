package io.ccl4j.conformance.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.CclException;
import io.ccl4j.PeerLostException;
import io.ccl4j.Store;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Where ranks post their verdicts and wait for each other. It is kept in a store, so that the backend under test cannot
 * lose or forge a word of it.
 */
final class Board {
    /** What comes before the first case, and after the last. */
    static final String JOINING = "the ranks join";

    static final String LEAVING = "the ranks leave";

    /** How often a rank at work shows that it lives. */
    static final Duration PULSE = Duration.ofMillis(500);

    private static final Duration LEAST_SILENCE = Duration.ofSeconds(10);
    private static final Duration TIME_TO_START = Duration.ofMinutes(2);
    private static final byte[] HERE = {1};
    private static final byte[] GONE = {0};

    private static final String ROOT = "ccl4j-conformance/";

    private final Store store;
    private final int size;
    private final Duration timeout;
    private final String prefix;

    /** The board of the first run that uses this store. */
    Board(Store store, int size, Duration timeout) {
        this(store, size, timeout, 0);
    }

    private Board(Store store, int size, Duration timeout, long run) {
        this.store = store;
        this.size = size;
        this.timeout = timeout;
        this.prefix = ROOT + run + "/";
    }

    /** A launcher's store may outlive a run, whose verdicts must not count for the next. */
    static Board join(Store store, int size, Duration timeout) {
        return new Board(store, size, timeout, (store.add(ROOT + "joined", 1) - 1) / size);
    }

    static boolean allPassed(List<Verdict> verdicts) {
        return verdicts.stream().allMatch(verdict -> verdict.kind() == Verdict.Kind.PASSED);
    }

    static boolean anyLost(List<Verdict> verdicts) {
        return verdicts.stream().anyMatch(verdict -> verdict.kind() == Verdict.Kind.LOST);
    }

    void pulse(int rank) {
        store.add(key("pulse", rank), 1);
    }

    void post(String step, int rank, Verdict verdict) {
        store.set(key(step, rank), verdict.toBytes());
    }

    /** Waits for every rank's verdict, until all that are missing have fallen silent or the job has {@code ended}. */
    List<Verdict> collect(String step, BooleanSupplier ended) {
        String[] keys =
                IntStream.range(0, size).mapToObj(rank -> key(step, rank)).toArray(String[]::new);
        Duration least = step.equals(JOINING) ? TIME_TO_START : LEAST_SILENCE;
        long silence = Math.max(timeout.toNanos(), least.toNanos());
        long start = System.nanoTime();
        long heardAt = start;
        long heard = -1;
        boolean complete = false;
        while (!complete && System.nanoTime() - heardAt < silence && !ended.getAsBoolean()) {
            complete = store.await(PULSE, keys);
            long pulses = complete ? heard : pulses();
            if (pulses != heard) heardAt = System.nanoTime();
            heard = pulses;
        }
        var absent = new Verdict(
                Verdict.Kind.LOST,
                Duration.ofNanos(System.nanoTime() - start),
                "no verdict came: the process has died or stands still",
                "");
        List<Verdict> verdicts = new ArrayList<>();
        for (String key : keys) verdicts.add(complete || store.check(key) ? Verdict.parse(store.get(key)) : absent);
        return verdicts;
    }

    /** Lets rank 0, whose store it may be, stay until the others have read all they need. */
    void depart(int rank) {
        if (rank == 0) {
            String[] others =
                    IntStream.range(1, size).mapToObj(r -> key("departed", r)).toArray(String[]::new);
            if (size > 1) store.await(LEAST_SILENCE, others);
            return;
        }
        try {
            store.set(key("departed", rank), HERE);
        } catch (CclException _) {
            // Rank 0 may close the store before its answer is out.
        }
    }

    Meetings meetings(String step, int rank, int members) {
        return new Meetings(step, rank, members);
    }

    private long pulses() {
        return IntStream.range(0, size)
                .mapToLong(rank -> store.add(key("pulse", rank), 0))
                .sum();
    }

    private String key(String step, Object detail) {
        return prefix + step + "/" + detail;
    }

    /** One rank's side of the meetings within a case. Each takes this rank's note, and gives those of all. */
    final class Meetings implements Function<String, List<String>> {
        private final String step;
        private final int rank;
        private final int members;
        private int held;

        private Meetings(String step, int rank, int members) {
            this.step = step;
            this.rank = rank;
            this.members = members;
        }

        @Override
        public List<String> apply(String note) {
            String meeting = next();
            store.set(meeting + rank, note.getBytes(UTF_8));
            if (store.add(meeting + "count", 1) == members) store.set(meeting + "open", HERE);
            // Longer than an operation may take, so that a rank that waits in one reports it first.
            if (!store.await(timeout.multipliedBy(2).plus(LEAST_SILENCE), meeting + "open")) {
                throw new AssertionError("another rank has not come back from a call that should not wait");
            }
            if (Arrays.equals(store.get(meeting + "open"), GONE)) {
                throw new PeerLostException("another rank has given up", List.of());
            }
            return IntStream.range(0, members)
                    .mapToObj(member -> new String(store.get(meeting + member), UTF_8))
                    .toList();
        }

        /** Releases those who wait, or will wait, for this rank. */
        void abandon() {
            store.set(next() + "open", GONE);
        }

        private String next() {
            return key(step, "meeting " + held++ + "/");
        }
    }
}
