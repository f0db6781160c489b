package io.ccl4j.torch.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/**
 * The keys under one of PyTorch's prefixes. The prefix depends on PyTorch's release and on how the job has made its store,
 * and nothing announces either. So this rank writes under each prefix that the job may have, and reads from whichever has
 * the key.
 */
public record Keys(StoreClient store, List<String> prefixes) {
    private static final Duration LONGEST_WAIT = Duration.ofMinutes(1);

    /** The longest that one prefix keeps this rank from looking under another. */
    private static final Duration LONGEST_TURN = Duration.ofMillis(100);

    /** A prefix store joins with a slash, and PyTorch's prefixes end in one already. */
    public Keys under(String name) {
        return new Keys(
                store, prefixes.stream().map(prefix -> prefix + name + "//").toList());
    }

    public void set(String key, byte[] value) throws IOException {
        for (String prefix : prefixes) store.set(prefix + key, value);
    }

    /** Waits until the key exists or the thread is interrupted. */
    public byte[] get(String key) throws IOException {
        for (Duration wait = Duration.ZERO; ; wait = prefixes.size() == 1 ? LONGEST_WAIT : LONGEST_TURN) {
            for (String prefix : prefixes) {
                if (store.await(List.of(prefix + key), wait)) return store.get(prefix + key, LONGEST_WAIT);
            }
        }
    }

    /** The barrier with which a rank ends the making of a group, if {@code TORCH_DIST_INIT_BARRIER} is 1. */
    public void barrier(String group, int ranks) throws IOException {
        String count = "store_based_barrier_key:" + group;
        String signal = count + ":last_worker";
        for (String prefix : prefixes) {
            if (store.add(prefix + count, 1) == ranks) store.set(prefix + signal, "1".getBytes(UTF_8));
        }
        get(signal);
    }
}
