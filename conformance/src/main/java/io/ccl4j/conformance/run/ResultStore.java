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
 * Where ranks publish their results and heartbeats, and wait for each other. It is kept in a {@link Store}, so that the
 * backend under test cannot lose or corrupt any of it.
 */
final class ResultStore {
    /** The names of the steps before the first case and after the last. */
    static final String JOINING = "the ranks join";

    static final String LEAVING = "the ranks leave";

    /** How often a rank that is running a step sends a heartbeat. */
    static final Duration HEARTBEAT_INTERVAL = Duration.ofMillis(500);

    private static final Duration MIN_HEARTBEAT_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration STARTUP_TIMEOUT = Duration.ofMinutes(2);
    private static final byte[] SET = {1};
    private static final byte[] ABORTED = {0};

    private static final String ROOT = "ccl4j-conformance/";

    private final Store store;
    private final int size;
    private final Duration timeout;
    private final String prefix;

    /** Opens the results of the first run that uses this store. */
    ResultStore(Store store, int size, Duration timeout) {
        this(store, size, timeout, 0);
    }

    private ResultStore(Store store, int size, Duration timeout, long run) {
        this.store = store;
        this.size = size;
        this.timeout = timeout;
        this.prefix = ROOT + run + "/";
    }

    /**
     * Opens the results of the run that this rank is joining. Runs are numbered, because a launcher's store may outlive
     * a run, whose results must not count for the next.
     */
    static ResultStore join(Store store, int size, Duration timeout) {
        return new ResultStore(store, size, timeout, (store.add(ROOT + "joined", 1) - 1) / size);
    }

    static boolean allPassed(List<RankResult> rankResults) {
        return rankResults.stream().allMatch(rankResult -> rankResult.kind() == RankResult.Kind.PASSED);
    }

    static boolean anyLost(List<RankResult> rankResults) {
        return rankResults.stream().anyMatch(rankResult -> rankResult.kind() == RankResult.Kind.LOST);
    }

    Store store() {
        return store;
    }

    void heartbeat(int rank) {
        store.add(key("heartbeat", rank), 1);
    }

    void post(String step, int rank, RankResult rankResult) {
        store.set(key(step, rank), rankResult.toBytes());
    }

    /**
     * Waits for every rank's result. Missing ranks count as lost once no heartbeat has come for too long, or the job
     * has {@code ended}.
     */
    List<RankResult> collect(String step, BooleanSupplier ended) {
        String[] keys =
                IntStream.range(0, size).mapToObj(rank -> key(step, rank)).toArray(String[]::new);
        Duration least = step.equals(JOINING) ? STARTUP_TIMEOUT : MIN_HEARTBEAT_TIMEOUT;
        long heartbeatTimeout = Math.max(timeout.toNanos(), least.toNanos());
        long start = System.nanoTime();
        long lastHeartbeatAt = start;
        long lastHeartbeats = -1;
        boolean complete = false;
        while (!complete && System.nanoTime() - lastHeartbeatAt < heartbeatTimeout && !ended.getAsBoolean()) {
            complete = store.await(HEARTBEAT_INTERVAL, keys);
            long heartbeats = complete ? lastHeartbeats : heartbeats();
            if (heartbeats != lastHeartbeats) lastHeartbeatAt = System.nanoTime();
            lastHeartbeats = heartbeats;
        }
        var absent = new RankResult(
                RankResult.Kind.LOST,
                Duration.ofNanos(System.nanoTime() - start),
                "no verdict came: the process has died or stands still",
                "");
        List<RankResult> rankResults = new ArrayList<>();
        for (String key : keys)
            rankResults.add(complete || store.check(key) ? RankResult.parse(store.get(key)) : absent);
        return rankResults;
    }

    /**
     * Reports that this rank is done with the store. Rank 0 may be hosting the store, so it waits until the others have
     * reported that.
     */
    void leave(int rank) {
        if (rank == 0) {
            String[] others =
                    IntStream.range(1, size).mapToObj(r -> key("departed", r)).toArray(String[]::new);
            if (size > 1) store.await(MIN_HEARTBEAT_TIMEOUT, others);
            return;
        }
        try {
            store.set(key("departed", rank), SET);
        } catch (CclException _) {
            // Rank 0 may close the store before the store has acknowledged this write.
        }
    }

    StoreBarrier barrier(String step, int rank, int members) {
        return new StoreBarrier(step, rank, members);
    }

    private long heartbeats() {
        return IntStream.range(0, size)
                .mapToLong(rank -> store.add(key("heartbeat", rank), 0))
                .sum();
    }

    private String key(String step, Object detail) {
        return prefix + step + "/" + detail;
    }

    /** A reusable barrier among the ranks of one case, which also all-gathers one string from each rank. */
    final class StoreBarrier implements Function<String, List<String>> {
        private final String step;
        private final int rank;
        private final int members;
        private int rounds;

        private StoreBarrier(String step, int rank, int members) {
            this.step = step;
            this.rank = rank;
            this.members = members;
        }

        @Override
        public List<String> apply(String note) {
            String round = next();
            store.set(round + rank, note.getBytes(UTF_8));
            if (store.add(round + "count", 1) == members) store.set(round + "open", SET);
            // The limit is longer than an operation's timeout, so that a rank that is stuck in an operation reports its
            // own failure first.
            if (!store.await(timeout.multipliedBy(2).plus(MIN_HEARTBEAT_TIMEOUT), round + "open")) {
                throw new AssertionError("another rank has not come back from a call that should not wait");
            }
            if (Arrays.equals(store.get(round + "open"), ABORTED)) {
                throw new PeerLostException("another rank has given up", List.of());
            }
            return IntStream.range(0, members)
                    .mapToObj(member -> new String(store.get(round + member), UTF_8))
                    .toList();
        }

        /** Makes the next round fail on the ranks that wait, or will wait, for this rank. */
        void abort() {
            store.set(next() + "open", ABORTED);
        }

        private String next() {
            return key(step, "barrier " + rounds++ + "/");
        }
    }
}
