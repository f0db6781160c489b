package io.ccl4j.internal.op;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.util.Log;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/**
 * This process's part of a trace, which {@code ccl4j run --trace} merges with the others'. Each line is handed to the
 * kernel at once, so a process that is killed loses none. The fields are separated by tabs, and times are nanoseconds.
 *
 * <pre>
 * P  restarts
 * G  group  id that all its ranks share  rank in it  rank of the job  name
 * S  operation  group  time since 1970  bytes  peer  sequence  name
 * E  operation  duration  start of the wait  wait  last to arrive  failure
 * </pre>
 */
final class TraceLog {
    private static final String FOLDER = "CCL4J_TRACE_FOLDER";
    private static final int LONGEST_FAILURE = 1000;

    /** Null unless this process is traced. */
    static final @Nullable TraceLog OF_PROCESS = open(System.getenv(FOLDER));

    private final Map<OperationTracker, Long> groups = new WeakHashMap<>();
    private final StringBuilder line = new StringBuilder();

    /** A channel would be closed by the interrupt of any thread that writes. */
    private @Nullable OutputStream file;

    private long ids;

    private TraceLog(OutputStream file) {
        this.file = file;
        start('P').add(System.getenv().getOrDefault("CCL4J_RESTART_COUNT", "0")).write();
    }

    private static @Nullable TraceLog open(@Nullable String folder) {
        if (folder == null || folder.isBlank()) return null;
        try {
            return new TraceLog(new FileOutputStream(
                    Files.createTempFile(Path.of(folder), "rank", ".log").toFile()));
        } catch (IOException | RuntimeException e) {
            Log.log(Level.WARNING, "This process is missing from the trace: " + e, null);
            return null;
        }
    }

    synchronized void onStart(Observation operation, int jobRank) {
        Long group = groups.get(operation.tracker);
        if (group == null) {
            group = ++ids;
            groups.put(operation.tracker, group);
            Members members = operation.tracker.control().members();
            start('G').add(group).add(operation.tracker.control().uniqueId());
            add(members.rank()).add(jobRank).add(members.name()).write();
        }
        operation.traceId = ++ids;
        start('S').add(operation.traceId).add(group).add(Instant.EPOCH.until(operation.start(), ChronoUnit.NANOS));
        add(operation.bytes()).add(operation.info.peer()).add(operation.sequence());
        add(operation.operation()).write();
    }

    synchronized void onEnd(Observation operation) {
        start('E').add(operation.traceId).add(operation.duration().toNanos());
        add(operation.nanosBeforeWait()).add(operation.waited().toNanos());
        add(operation.lastToArrive().orElse(-1));
        add(operation.failure().map(TraceLog::summary).orElse("")).write();
    }

    private static String summary(Throwable failure) {
        String first = failure.toString().lines().findFirst().orElse("");
        return first.substring(0, Math.min(first.length(), LONGEST_FAILURE));
    }

    private TraceLog start(char kind) {
        line.setLength(0);
        line.append(kind);
        return this;
    }

    private TraceLog add(long field) {
        line.append('\t').append(field);
        return this;
    }

    /** Text must not end its field or its line. */
    private TraceLog add(String field) {
        line.append('\t').append(field.replace('\t', ' ').replace('\n', ' ').replace('\r', ' '));
        return this;
    }

    private void write() {
        if (file == null) return;
        try {
            file.write(line.append('\n').toString().getBytes(UTF_8));
        } catch (IOException e) {
            file = null;
            Log.log(Level.WARNING, "The trace of this process ends here: " + e, null);
        }
    }
}
