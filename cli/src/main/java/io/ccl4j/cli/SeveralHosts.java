package io.ccl4j.cli;

import static io.ccl4j.cli.HostMeeting.PREFIX;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.CclException;
import io.ccl4j.Store;
import io.ccl4j.cli.HostMeeting.Entry;
import io.ccl4j.cli.HostOptions.Place;
import io.ccl4j.internal.bootstrap.StoreAccess;
import io.ccl4j.internal.config.Options;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * A job with a launcher on each of several hosts. Node 0's launcher hosts the store, and so is the last to exit. Through
 * the store the launchers show that they are alive, stop each other, and report their exit statuses.
 */
final class SeveralHosts implements Hosts {
    private static final String STOP = PREFIX + "stop";
    private static final Duration HEARTBEAT = Duration.ofSeconds(1);

    /** How long node 0, whose own ranks have ended, keeps the store for a launcher that shows no sign of life. */
    private static final Duration LONGEST_SILENCE = Duration.ofMinutes(1);

    /** How long the other launchers get to read why the job has ended. */
    private static final Duration FAREWELL = Duration.ofSeconds(10);

    /** Lets the ranks here say what they have seen of another host's failure. */
    private static final long STOP_DELAY_SECONDS = 1;

    private final StoreAccess access;
    private final Store store;
    private final Entry own;
    private final HostMeeting meeting;
    private final StopSignal signal;
    private final CompletableFuture<String> stopped = new CompletableFuture<>();
    private volatile boolean isEnding;
    private boolean hasReported;
    private boolean isCutOff;

    private SeveralHosts(StoreAccess access, Entry own, Duration timeout, StopSignal signal) {
        this.access = access;
        this.own = own;
        this.signal = signal;
        try {
            store = Store.connect(access.host(), access.port(), timeout);
        } catch (RuntimeException e) {
            access.close();
            throw e;
        }
        meeting = new HostMeeting(store, own, access.whereabouts());
    }

    /** Returns once the launchers of all hosts have come. */
    static SeveralHosts meet(Place place, Entry own, Duration timeout, StopSignal signal) {
        SeveralHosts hosts = null;
        try (var _ = signal.interruptThisThread()) {
            hosts = new SeveralHosts(openStore(place, timeout), own, timeout, signal);
            hosts.meeting.await(timeout);
            Thread.ofPlatform().daemon().name("ccl4j-hosts").start(hosts::watch);
            return hosts;
        } catch (RuntimeException e) {
            if (hosts != null) hosts.close();
            throw e;
        }
    }

    /** {@code CCL4J_TIMEOUT}, if it is set. */
    static Duration timeout(Duration byDefault) {
        try {
            Options variables = Options.of(System.getenv());
            return variables.has(Options.TIMEOUT) ? variables.timeout() : byDefault;
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()), e);
        }
    }

    /** The launchers open the store as a job with one rank on each host would. */
    private static StoreAccess openStore(Place place, Duration timeout) {
        Map<String, String> settings = new HashMap<>(System.getenv());
        settings.put(Options.MASTER_ADDR, place.master());
        settings.put(Options.MASTER_PORT, String.valueOf(place.port()));
        settings.put(Options.SIZE, String.valueOf(place.nodes()));
        settings.put(Options.LOCAL_SIZE, "1");
        settings.put(Options.EXTERNAL_STORE, place.node() == 0 ? "off" : "on");
        settings.put(Options.TIMEOUT, String.valueOf(timeout.toNanos() / 1e9));
        try {
            return StoreAccess.ofMaster(Options.of(settings), place.node(), Optional.empty());
        } catch (IllegalArgumentException e) {
            throw new UsageException(String.valueOf(e.getMessage()), e);
        } catch (IOException e) {
            throw new CclException((place.node() == 0 ? "" : "cannot reach node 0: ") + e.getMessage(), e);
        }
    }

    /** Every host's entry, in order. */
    List<Entry> entries() {
        return meeting.arrived();
    }

    @Override
    public Store store() {
        return store;
    }

    @Override
    public String master() {
        return access.host();
    }

    @Override
    public int firstRank() {
        return entries().stream().limit(own.node()).mapToInt(Entry::ranks).sum();
    }

    @Override
    public int size() {
        return entries().stream().mapToInt(Entry::ranks).sum();
    }

    @Override
    public CompletableFuture<String> stopped() {
        return stopped;
    }

    private void watch() {
        try {
            while (true) {
                store.add(key("alive", own), 1);
                if (!store.await(HEARTBEAT, STOP)) continue;
                for (String line : new String(store.get(STOP), UTF_8).lines().toList()) {
                    String[] parts = line.split(" ", 2);
                    if (parts.length < 2 || !parts[0].equals(signature(parts[1]))) continue;
                    isEnding = true;
                    var _ = stopped.completeOnTimeout(parts[1], STOP_DELAY_SECONDS, TimeUnit.SECONDS);
                    return;
                }
                Thread.sleep(HEARTBEAT);
            }
        } catch (CclException | IllegalStateException | InterruptedException e) {
            stopped.completeExceptionally(e);
        }
    }

    /** Anyone can write to the store, but only who has the secret can stop this job. */
    private String signature(String reason) {
        return JobSecret.sign("stop " + entries().getFirst().id() + " " + reason);
    }

    @Override
    public void stopOthers(String reason) {
        if (isEnding) return;
        isEnding = true;
        String text = "on " + own.name() + ", " + reason;
        post(STOP, "\n" + signature(text) + " " + text + "\n");
    }

    @Override
    public int finish(int status) {
        report(status);
        if (own.node() != 0) return status;
        int result = status;
        for (int node = 1; node < own.nodes(); node++) {
            int theirs = awaitStatus(node);
            if (result == 0) result = theirs;
        }
        if (status == 0 && isEnding)
            Main.printMessage(stopped.exceptionally(Throwable::getMessage).join());
        return result == 0 && isEnding ? 1 : result;
    }

    private int awaitStatus(int node) {
        Entry other = meeting.successors().get(node);
        long beats = -1;
        long lastBeat = System.nanoTime();
        while (!store.await(HEARTBEAT, key("status", other))) {
            if (isEnding || signal.received().isDone()) return 1;
            other = meeting.successors().get(node);
            long now = store.add(key("alive", other), 0);
            if (now != beats) lastBeat = System.nanoTime();
            beats = now;
            if (System.nanoTime() - lastBeat > LONGEST_SILENCE.toNanos()) {
                Main.printMessage(other.name() + " has gone without saying how its ranks ended");
                return 1;
            }
        }
        String status = new String(store.get(key("status", other)), UTF_8);
        if (status.equals("0")) return 0;
        if (!isEnding) Main.printMessage(other.name() + " has failed");
        return 1;
    }

    private void report(int status) {
        if (!hasReported) post(key("status", own), String.valueOf(status));
        hasReported = true;
    }

    /** Whether the store has not answered this launcher's last report, as when node 0 has vanished. */
    boolean isCutOff() {
        return isCutOff;
    }

    private void post(String key, String text) {
        // A store whose host has vanished would keep this launcher from exiting until the timeout.
        isCutOff = CompletableFuture.runAsync(
                        () -> store.append(key, text.getBytes(UTF_8)),
                        Thread.ofPlatform().daemon()::start)
                .orTimeout(FAREWELL.toSeconds(), TimeUnit.SECONDS)
                .handle((_, unreachable) -> unreachable != null)
                .join();
    }

    private static String key(String name, Entry host) {
        return PREFIX + name + "/" + host.id();
    }

    @Override
    public void close() {
        try (access;
                store) {
            report(1);
            if (own.node() != 0 || entries().isEmpty() || Thread.currentThread().isInterrupted()) return;
            store.await(
                    FAREWELL,
                    meeting.successors().stream()
                            .map(host -> key("status", host))
                            .toArray(String[]::new));
        }
    }
}
