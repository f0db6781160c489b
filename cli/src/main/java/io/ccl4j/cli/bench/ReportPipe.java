package io.ccl4j.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.Store;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Carries the lines of rank 0's report to the launcher through the store. If rank 0 printed them, the launcher would
 * prefix each with the rank.
 */
public final class ReportPipe {
    private static final Duration POLL = Duration.ofMillis(200);

    private final Store store;
    private int next;

    public ReportPipe(Store store) {
        this.store = store;
    }

    void write(String line) {
        store.set(key(), line.getBytes(UTF_8));
        next++;
    }

    /** Passes on each line as it comes, and returns when the writer has ended and none is left. */
    public void follow(Consumer<String> out, BooleanSupplier ended) {
        while (true) {
            boolean last = ended.getAsBoolean();
            if (last ? store.check(key()) : store.await(POLL, key())) {
                out.accept(new String(store.get(key()), UTF_8));
                next++;
            } else if (last) {
                return;
            }
        }
    }

    private String key() {
        return "ccl4j/bench/" + next;
    }
}
