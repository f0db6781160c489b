package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.gson.Gson;
import io.ccl4j.CclException;
import io.ccl4j.Store;
import io.ccl4j.cli.HostOptions.Place;
import io.ccl4j.internal.bootstrap.PeerInfo;
import io.ccl4j.internal.bootstrap.StoreAccess.Whereabouts;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.IntStream;

/**
 * How the launchers of a job find each other. Each appends an entry to one key of the store, and waits until every host
 * has one. A host's latest entry counts, since its launcher may have been started again.
 */
final class HostMeeting {
    static final String PREFIX = "ccl4j/hosts/";

    private static final String ENTRIES = PREFIX + "entries";
    private static final Duration POLL = Duration.ofSeconds(1);
    private static final Duration PATIENCE = Duration.ofSeconds(5);
    private static final int MOST_NAMED = 16;

    /**
     * What a launcher says of itself.
     *
     * @param id new in each launcher
     * @param facts what {@code doctor} compares
     */
    record Entry(int node, int nodes, String command, int ranks, String host, String id, Map<String, String> facts) {
        Entry {
            // An entry that is read from the store may lack anything.
            Objects.requireNonNull(command);
            Objects.requireNonNull(host);
            Objects.requireNonNull(id);
            facts = Map.copyOf(facts);
        }

        static Entry of(Place place, String command, int ranks, Map<String, String> facts) {
            return new Entry(
                    place.node(),
                    place.nodes(),
                    command,
                    ranks,
                    PeerInfo.HOST,
                    UUID.randomUUID().toString(),
                    facts);
        }

        String name() {
            return "node " + node + " (" + host + ")";
        }
    }

    private final Gson json = new Gson();
    private final Store store;
    private final Entry own;
    private final Whereabouts whereabouts;
    private final Map<Integer, Entry> latest = new TreeMap<>();
    private List<Entry> entries = List.of();

    HostMeeting(Store store, Entry own, Whereabouts whereabouts) {
        this.store = store;
        this.own = own;
        this.whereabouts = whereabouts;
    }

    /** The hosts that have come so far, in order. */
    List<Entry> arrived() {
        return List.copyOf(latest.values());
    }

    /** Returns once every host has come. */
    void await(Duration timeout) {
        store.append(ENTRIES, ("\n" + json.toJson(own) + "\n").getBytes(UTF_8));
        store.set(PREFIX + own.node(), new byte[0]);
        String[] everyone =
                IntStream.range(0, own.nodes()).mapToObj(node -> PREFIX + node).toArray(String[]::new);
        long start = System.nanoTime();
        boolean hasSaid = false;
        read();
        while (latest.size() < own.nodes()) {
            Duration waited = Duration.ofNanos(System.nanoTime() - start);
            if (waited.compareTo(timeout) >= 0) {
                throw new CclException(
                        "%s never arrived in %d s. %s".formatted(absent(), timeout.toSeconds(), state()));
            }
            if (!hasSaid && waited.compareTo(PATIENCE) >= 0) {
                Main.printMessage("waiting for " + absent() + ". " + state());
                hasSaid = true;
            }
            try {
                var _ = store.await(POLL, everyone);
                read();
            } catch (CclException e) {
                throw new CclException("while waiting for " + absent() + ": " + e.getMessage(), e);
            }
        }
    }

    private void read() {
        entries = stored();
        entries.forEach(entry -> latest.put(entry.node(), entry));
        for (Entry other : latest.values()) {
            if (other.nodes() != own.nodes()) throw disagreement("--nnodes", own.nodes(), other, other.nodes());
            if (!other.command().equals(own.command()))
                throw disagreement("the command", own.command(), other, other.command());
        }
    }

    /** The launchers that now stand for the hosts that have come, since a lost host may have been replaced. */
    List<Entry> successors() {
        Map<Integer, Entry> now = new TreeMap<>(latest);
        stored().forEach(entry -> now.replace(entry.node(), entry));
        return List.copyOf(now.values());
    }

    private List<Entry> stored() {
        return new String(store.get(ENTRIES), UTF_8)
                .lines()
                .filter(line -> line.startsWith("{"))
                .flatMap(line -> parse(line).stream())
                .toList();
    }

    private Optional<Entry> parse(String line) {
        try {
            return Optional.of(json.fromJson(line, Entry.class))
                    .filter(entry -> entry.node() >= 0 && entry.node() < entry.nodes() && entry.ranks() > 0);
        } catch (RuntimeException junk) {
            // Anyone can write to the store.
            return Optional.empty();
        }
    }

    private UsageException disagreement(String what, Object ours, Entry other, Object theirs) {
        return new UsageException("the hosts disagree on %s: %s has %s; %s has %s"
                .formatted(what, own.name(), ours, other.name(), theirs));
    }

    private String absent() {
        List<Integer> absent = IntStream.range(0, own.nodes())
                .filter(node -> !latest.containsKey(node))
                .boxed()
                .toList();
        return (absent.size() == 1 ? "node " : "nodes ")
                + absent.stream().limit(MOST_NAMED).map(String::valueOf).collect(joining(", "))
                + (absent.size() > MOST_NAMED ? " and others" : "");
    }

    /** Every entry is listed, so that two hosts with one number show. */
    private String state() {
        return whereabouts + ". So far there have come: "
                + entries.stream().limit(MOST_NAMED).map(Entry::name).collect(joining(", "))
                + (entries.size() > MOST_NAMED ? " and others" : "");
    }
}
