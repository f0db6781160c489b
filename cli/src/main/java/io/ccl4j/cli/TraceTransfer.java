package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.CclException;
import io.ccl4j.Store;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/**
 * Carries the ranks' logs to node 0 through the job's store, in compressed chunks. Anyone can write to the store, so each
 * chunk is signed with the job's secret. A host is known by its first rank.
 */
final class TraceTransfer {
    private static final int CHUNK_BYTES = 4 << 20;
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    /** An interrupted launcher has only seconds left. */
    private static final Duration PATIENCE_WHEN_INTERRUPTED = Duration.ofSeconds(2);

    private static final String END = "end";

    private final SeveralHosts hosts;
    private final Store store;

    TraceTransfer(SeveralHosts hosts) {
        this.hosts = hosts;
        store = hosts.store();
    }

    /** Says that this host's ranks are traced. */
    void announce() {
        store.set(key(hosts.firstRank(), "on"), new byte[0]);
    }

    /** Returns false if node 0 does not want the logs, or they cannot reach it. */
    boolean trySend(List<Path> logs) throws IOException {
        try {
            if (hosts.isCutOff() || !store.check(key(0, "on"))) return false;
            int chunks = 0;
            for (int log = 0; log < logs.size(); log++) {
                try (InputStream in = Files.newInputStream(logs.get(log))) {
                    for (byte[] part = in.readNBytes(CHUNK_BYTES); part.length > 0; part = in.readNBytes(CHUNK_BYTES))
                        send(chunks++, log + " " + compress(part));
                }
            }
            send(chunks, END);
            return true;
        } catch (CclException e) {
            Main.printMessage("this host's part of the trace has not reached node 0: " + e.getMessage());
            return false;
        }
    }

    /** Adds the logs of the other hosts to the folder. */
    void receive(Path folder, StopSignal signal) throws IOException {
        int firstRank = 0;
        for (HostMeeting.Entry host : hosts.entries()) {
            boolean isWhole =
                    firstRank == 0 || (store.check(key(firstRank, "on")) && receive(firstRank, folder, signal));
            if (!isWhole) Main.printMessage("the trace lacks some or all of what the ranks on " + host.name() + " did");
            firstRank += host.ranks();
        }
    }

    private boolean receive(int host, Path folder, StopSignal signal) throws IOException {
        for (int chunk = 0; ; chunk++) {
            String key = key(host, chunk);
            if (!store.await(signal.received().isDone() ? PATIENCE_WHEN_INTERRUPTED : PATIENCE, key)) return false;
            String[] signed = new String(store.get(key), UTF_8).split(" ", 2);
            if (signed.length < 2 || !signed[0].equals(signature(key, signed[1]))) return false;
            if (signed[1].equals(END)) return true;
            store.delete(key);
            try {
                String[] parts = signed[1].split(" ", 2);
                append(folder.resolve("host" + host + "-" + Integer.parseInt(parts[0])), parts[parts.length - 1]);
            } catch (IllegalArgumentException junk) {
                return false;
            }
        }
    }

    private void send(int chunk, String text) {
        String key = key(hosts.firstRank(), chunk);
        store.set(key, (signature(key, text) + " " + text).getBytes(UTF_8));
    }

    private static String compress(byte[] bytes) throws IOException {
        var compressed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(compressed)) {
            out.write(bytes);
        }
        return Base64.getEncoder().encodeToString(compressed.toByteArray());
    }

    private static void append(Path log, String compressed) throws IOException {
        try (var in =
                new GZIPInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(compressed)))) {
            Files.write(log, in.readNBytes(CHUNK_BYTES), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        }
    }

    private String signature(String key, String text) {
        return JobSecret.sign("trace " + hosts.entries().getFirst().id() + " " + key + " " + text);
    }

    private static String key(int host, Object name) {
        return HostMeeting.PREFIX + "trace/" + host + "/" + name;
    }
}
