package io.ccl4j.cli;

import com.google.gson.stream.JsonWriter;
import io.ccl4j.cli.RankLog.End;
import io.ccl4j.cli.RankLog.Group;
import io.ccl4j.cli.RankLog.Restarts;
import io.ccl4j.cli.RankLog.Start;
import io.ccl4j.cli.Waits.Straggler;
import java.io.IOException;
import java.io.Writer;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;

/**
 * Merges the ranks' logs into the Trace Event format. Each rank is a process there. Slices on one of its threads must not
 * overlap, so operations that do get a lane each. Only the operations that are under way are kept in memory.
 */
final class Timeline {
    /** A shorter wait is the usual latency, and nobody's fault. */
    private static final long NOTABLE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    /** A rank's name in one group. */
    private record Member(long shared, String group, int rank) {}

    private record Running(Start start, Group group, Track track, int lane) {}

    /** One rank of one process. */
    private static final class Track {
        final int rank;
        final int restarts;
        int pid;
        int lanes;

        /** The lanes that no operation is on, with the time at which the last one there ended. */
        final TreeMap<Integer, Long> free = new TreeMap<>();

        Track(int rank, int restarts) {
            this.rank = rank;
            this.restarts = restarts;
        }

        String name() {
            return "rank " + rank + (restarts == 0 ? "" : " (restart " + restarts + ")");
        }

        int takeLane(long time) {
            for (var lane : free.entrySet()) {
                if (lane.getValue() > time) continue;
                int number = lane.getKey();
                free.remove(number);
                return number;
            }
            return lanes++;
        }
    }

    private final List<Path> logs;
    private final List<Track> tracks = new ArrayList<>();
    private final Map<Path, Map<Integer, Track>> tracksByLog = new HashMap<>();
    private final Map<Member, Track> members = new HashMap<>();

    private final Waits waits = new Waits();

    private long origin = Long.MAX_VALUE;

    /** Reads the logs a first time, since one rank's operations name the others. */
    Timeline(List<Path> logs) throws IOException {
        this.logs = logs;
        for (Path log : logs) survey(log);
        tracks.sort(Comparator.<Track>comparingInt(track -> track.rank).thenComparingInt(track -> track.restarts));
        for (int i = 0; i < tracks.size(); i++) tracks.get(i).pid = i + 1;
    }

    private void survey(Path log) throws IOException {
        Map<Integer, Track> own = new HashMap<>();
        int[] restarts = {0};
        RankLog.read(log, line -> {
            switch (line) {
                case Restarts(int count) -> restarts[0] = count;
                case Group group ->
                    members.put(
                            new Member(group.shared(), group.name(), group.rank()),
                            own.computeIfAbsent(group.jobRank(), rank -> new Track(rank, restarts[0])));
                case Start start -> origin = Math.min(origin, start.time());
                case End _ -> {}
            }
        });
        tracksByLog.put(log, own);
        tracks.addAll(own.values());
    }

    /** Returns a sentence on the rank that the others waited for most. */
    String writeTo(Writer out) throws IOException {
        var json = new JsonWriter(out);
        json.beginObject().name("traceEvents").beginArray();
        for (Path log : logs) writeOperations(log, json);
        Optional<Straggler> straggler = waits.straggler();
        for (Track track : tracks) {
            boolean isStraggler =
                    straggler.isPresent() && straggler.get().rank().equals(track.name());
            writeNames(track, isStraggler, json);
        }
        json.endArray();

        String summary = tracks.isEmpty()
                ? "No rank made a call"
                : straggler.map(Timeline::describe).orElse("No rank kept another waiting for 1 ms or more");
        json.name("otherData").beginObject().name("summary").value(summary);
        if (straggler.isPresent())
            json.name("mostWaitedFor").value(straggler.get().rank());
        if (origin != Long.MAX_VALUE)
            json.name("start").value(Instant.EPOCH.plusNanos(origin).toString());
        json.endObject().endObject().flush();
        return summary;
    }

    private static String describe(Straggler straggler) {
        return String.format(
                Locale.ROOT,
                "The others waited most for %s: %s, and %.3f s in all",
                straggler.rank(),
                straggler.count() == 1 ? "once" : straggler.count() + " times",
                straggler.nanos() / 1e9);
    }

    private void writeOperations(Path log, JsonWriter json) throws IOException {
        Map<Integer, Track> own = Objects.requireNonNull(tracksByLog.get(log));
        Map<Long, Group> groups = new HashMap<>();
        Map<Long, Running> running = new LinkedHashMap<>();
        RankLog.read(log, line -> {
            switch (line) {
                case Restarts _ -> {}
                case Group group -> groups.put(group.id(), group);
                case Start start -> {
                    Group group = groups.get(start.group());
                    Track track = group == null ? null : own.get(group.jobRank());
                    if (group != null && track != null)
                        running.put(start.id(), new Running(start, group, track, track.takeLane(start.time())));
                }
                case End end -> {
                    Running operation = running.remove(end.id());
                    if (operation != null) writeEnded(operation, end, json);
                }
            }
        });
        // These were under way when their process ended. A viewer draws them to the end of the trace.
        for (Running operation : running.values()) {
            beginSlice("B", operation.start.name() + " (unfinished)", operation, 0, json);
            beginArguments(operation, json).endObject().endObject();
        }
    }

    private void writeEnded(Running operation, End end, JsonWriter json) throws IOException {
        operation.track.free.put(operation.lane, operation.start.time() + end.duration());
        boolean failed = !end.failure().isEmpty();
        beginSlice("X", operation.start.name() + (failed ? " (failed)" : ""), operation, 0, json);
        json.name("dur").value(micros(end.duration()));
        beginArguments(operation, json).name("waitedMicros").value(micros(end.waited()));
        String last = end.last() < 0 ? "" : nameOf(operation.group, end.last());
        if (!last.isEmpty()) json.name("lastToArrive").value(last);
        if (failed) json.name("failure").value(end.failure());
        json.endObject().endObject();

        if (last.isEmpty() || end.waited() < NOTABLE_NANOS) return;
        waits.add(operation.track.name(), last, end.waited());
        beginSlice("X", "waiting for " + last, operation, end.waitOffset(), json);
        json.name("dur").value(micros(end.waited())).endObject();
    }

    /** A rank whose log is missing, as that of a lost host is, has only its number in the group. */
    private String nameOf(Group group, int rank) {
        Track track = members.get(new Member(group.shared(), group.name(), rank));
        return track != null ? track.name() : "rank " + rank + " of group " + group.name();
    }

    private void beginSlice(String phase, String name, Running operation, long offset, JsonWriter json)
            throws IOException {
        beginEvent(phase, name, operation.track, operation.lane, json);
        json.name("cat").value("ccl4j").name("ts").value(micros(operation.start.time() + offset - origin));
    }

    private static JsonWriter beginArguments(Running operation, JsonWriter json) throws IOException {
        json.name("args").beginObject();
        json.name("group").value(operation.group.name()).name("rankInGroup").value(operation.group.rank());
        json.name("sequence").value(operation.start.sequence()).name("bytes").value(operation.start.bytes());
        if (operation.start.peer() >= 0) json.name("peer").value(operation.start.peer());
        return json;
    }

    private static void writeNames(Track track, boolean isStraggler, JsonWriter json) throws IOException {
        beginMetadata("process_name", track, 0, "name", json).value(track.name());
        json.endObject().endObject();
        beginMetadata("process_sort_index", track, 0, "sort_index", json).value(track.pid);
        json.endObject().endObject();
        if (isStraggler) {
            beginMetadata("process_labels", track, 0, "labels", json).value("most waited for");
            json.endObject().endObject();
        }
        for (int lane = 0; lane < track.lanes; lane++) {
            beginMetadata("thread_name", track, lane, "name", json).value("operations");
            json.endObject().endObject();
        }
    }

    private static JsonWriter beginMetadata(String name, Track track, int lane, String argument, JsonWriter json)
            throws IOException {
        return beginEvent("M", name, track, lane, json)
                .name("args")
                .beginObject()
                .name(argument);
    }

    private static JsonWriter beginEvent(String phase, String name, Track track, int lane, JsonWriter json)
            throws IOException {
        json.beginObject().name("ph").value(phase).name("name").value(name);
        return json.name("pid").value(track.pid).name("tid").value(lane + 1);
    }

    private static BigDecimal micros(long nanos) {
        return BigDecimal.valueOf(nanos, 3);
    }
}
