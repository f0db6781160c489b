package io.ccl4j.internal.bootstrap;

import io.ccl4j.CclException;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.internal.util.Log;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.List;

/**
 * Notices that the ranks which an init waits for may be Python's. Their keys alone do not prove it, since ccl4j's ranks
 * may meet on the store of a PyTorch job that runs beside them.
 */
final class PyTorchKeys {
    private static final String TORCH = advice("PyTorch", "torch");

    /** A Gloo rank's entry has this many bytes, beside its host's name and a number for each rank. */
    private static final int GLOO_ENTRY_BYTES = 152;

    private final StoreClient store;
    private final Options options;
    private String advice = "";

    PyTorchKeys(StoreClient store, Options options) {
        this.store = store;
        this.options = options;
    }

    /** Throws if PyTorch is waiting for this very rank, and warns once if it may be. */
    void look() throws IOException {
        if (!advice.isEmpty()) return;
        advice = find();
        if (!advice.isEmpty()) Log.log(Level.WARNING, "init is still waiting" + advice, null);
    }

    /** What a timeout adds. */
    String advice() {
        return advice;
    }

    private String find() throws IOException {
        int size = options.number(Options.SIZE, 1, Integer.MAX_VALUE).orElse(1);
        int rank = options.number(Options.RANK, 0, size - 1).orElse(0);
        String attempt = options.get("TORCHELASTIC_RESTART_COUNT").orElse("0");
        for (String root : List.of("default_pg/0//", "/worker/attempt_" + attempt + "/default_pg/0//")) {
            byte[] entry = store.peek(root + "cpu//0/" + (rank == 0 ? 1 : 0));
            if (entry.length > 0 && !exists(root + "cpu//0/" + rank)) {
                int numbers = entry.length - GLOO_ENTRY_BYTES - Byte.toUnsignedInt(entry[0]);
                // A launcher's store may only be waiting for a Python rank of this number that is slow to start.
                if (numbers != size * Long.BYTES || StoreAccess.isExternal(options)) return TORCH;
                throw new CclException("init: PyTorch is waiting for rank " + rank + TORCH);
            }
            if (exists(root + "cuda//0") || exists(root + "npu//version_key")) return TORCH;
        }
        return exists("broadcast_from/0/0") ? advice("vLLM", "vllm") : "";
    }

    private boolean exists(String key) throws IOException {
        return store.check(List.of(key));
    }

    private static String advice(String library, String protocol) {
        return ". The store holds " + library + "'s keys: if the other ranks run " + library + ", set "
                + Protocol.SETTING + "=" + protocol;
    }
}
