package io.ccl4j.benchmarks.jobs;

import io.ccl4j.Store;
import java.util.function.LongSupplier;

/**
 * One rank's part in letting two jobs work alternately, for {@code scripts/compare --interleave}. The turns are keys in a
 * store, so the job that waits uses no processor. Both jobs take the same number of turns.
 */
public final class Turns implements AutoCloseable {
    /** Its value is {@code PORT:SIDE}: the store's port on loopback, and 0 for the job that goes first or else 1. */
    public static final String VARIABLE = "COMPARE_TURNS";

    private final Store store;
    private final int rank;
    private int turn;

    /** The first job's first turn begins once the second has started too. */
    Turns(String setting, int rank) {
        String[] parts = setting.split(":", -1);
        store = Store.connect("127.0.0.1", Integer.parseInt(parts[0]));
        turn = Integer.parseInt(parts[1]);
        this.rank = rank;
        takeEmptyTurn();
    }

    /** Does the work in this job's next turn. The work has to end with a collective, since rank 0 passes the turn on. */
    long take(LongSupplier work) {
        if (turn > 0) {
            var _ = store.get("turn/" + turn);
        }
        long result = work.getAsLong();
        if (rank == 0) store.set("turn/" + (turn + 1), new byte[] {1});
        turn += 2;
        return result;
    }

    private void takeEmptyTurn() {
        var _ = take(() -> 0);
    }

    /** Waits for the other job's last turn, which this job's ending would disturb. */
    @Override
    public void close() {
        try (store) {
            takeEmptyTurn();
        }
    }
}
