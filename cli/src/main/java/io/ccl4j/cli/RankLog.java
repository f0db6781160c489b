package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reads what one process has logged for a trace. Core's {@code TraceLog} writes the lines, and describes them. */
final class RankLog {
    sealed interface Line {}

    record Restarts(int count) implements Line {}

    /** {@code shared} and {@code name} are the same on all of the group's ranks. */
    record Group(long id, long shared, int rank, int jobRank, String name) implements Line {}

    record Start(long id, long group, long time, long bytes, int peer, long sequence, String name) implements Line {}

    record End(long id, long duration, long waitOffset, long waited, int last, String failure) implements Line {}

    interface Visitor {
        void visit(Line line) throws IOException;
    }

    private RankLog() {}

    static void read(Path log, Visitor visitor) throws IOException {
        try (var reader = new BufferedReader(new InputStreamReader(Files.newInputStream(log), UTF_8))) {
            for (String text = reader.readLine(); text != null; text = reader.readLine()) {
                Line line;
                try {
                    line = parse(text.split("\t", -1));
                } catch (IllegalArgumentException | IndexOutOfBoundsException cutShort) {
                    // A full disk may leave half a line.
                    continue;
                }
                visitor.visit(line);
            }
        }
    }

    private static Line parse(String[] fields) {
        long id = Long.parseLong(fields[1]);
        return switch (fields[0]) {
            case "P" -> new Restarts((int) id);
            case "G" ->
                new Group(
                        id,
                        Long.parseLong(fields[2]),
                        Integer.parseInt(fields[3]),
                        Integer.parseInt(fields[4]),
                        fields[5]);
            case "S" ->
                new Start(
                        id,
                        Long.parseLong(fields[2]),
                        Long.parseLong(fields[3]),
                        Long.parseLong(fields[4]),
                        Integer.parseInt(fields[5]),
                        Long.parseLong(fields[6]),
                        fields[7]);
            case "E" ->
                new End(
                        id,
                        Long.parseLong(fields[2]),
                        Long.parseLong(fields[3]),
                        Long.parseLong(fields[4]),
                        Integer.parseInt(fields[5]),
                        fields[6]);
            default -> throw new IllegalArgumentException(fields[0]);
        };
    }
}
