package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The trace of one run: a folder in which each rank keeps a log, and the file that the logs are merged into. */
final class Trace implements AutoCloseable {
    private final Path file;
    private final TemporaryFolder logs;

    /** A file that cannot be written is refused now, and not when the job has ended. */
    Trace(Path file) throws IOException {
        this.file = file;
        try {
            boolean existed = Files.exists(file, NOFOLLOW_LINKS);
            Files.write(file, new byte[0], CREATE, APPEND);
            // The hosts may share a file system, and only one of them writes the file in the end.
            if (!existed) Files.deleteIfExists(file);
        } catch (IOException e) {
            throw new UsageException("--trace cannot write " + file + ": " + e, e);
        }
        logs = new TemporaryFolder("ccl4j-trace-");
    }

    /** Called before the ranks start. Returns their variables. */
    Map<String, String> begin(Hosts hosts) {
        if (hosts instanceof SeveralHosts several) new TraceTransfer(several).announce();
        return Map.of("CCL4J_TRACE_FOLDER", logs.path().toAbsolutePath().toString());
    }

    /** Called once this host's ranks have ended, however they did. */
    void end(Hosts hosts, StopSignal signal) throws IOException {
        if (hosts instanceof SeveralHosts several) {
            var transfer = new TraceTransfer(several);
            if (hosts.firstRank() == 0) transfer.receive(logs.path(), signal);
            else if (transfer.trySend(listLogs())) {
                Main.printMessage("node 0 writes the trace of all hosts");
                return;
            }
        }
        // This writer replaces what is not valid text, where that of Files would throw.
        try (Writer out = new BufferedWriter(new OutputStreamWriter(Files.newOutputStream(file), UTF_8))) {
            Main.printMessage("the trace is in " + file + ". " + new Timeline(listLogs()).writeTo(out));
        }
    }

    private List<Path> listLogs() throws IOException {
        try (Stream<Path> all = Files.list(logs.path())) {
            return all.sorted().toList();
        }
    }

    @Override
    public void close() throws IOException {
        logs.close();
    }
}
