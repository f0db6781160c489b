package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * Copies one output stream of a rank, in whole lines that are prefixed with the rank. Text is held as ISO 8859-1, which
 * keeps every byte as it is.
 */
final class OutputForwarder {
    private static final long POLL_MILLIS = 20;

    /**
     * Standard output and standard error often go to one pipe, where long writes would interleave without this lock.
     */
    private static final Object WRITING = new Object();

    private final String label;
    private final PrintStream out;
    private final Predicate<String> shown;
    private final StringBuilder line = new StringBuilder();
    private final StringBuilder ready = new StringBuilder();

    OutputForwarder(int rank, PrintStream out, Predicate<String> shown) {
        this.label = "[" + rank + "] ";
        this.out = out;
        this.shown = shown;
    }

    /** Completes when the process has ended and all that it wrote has been passed on. */
    CompletableFuture<?> start(Process process, InputStream in) {
        return CompletableFuture.runAsync(
                () -> copy(process, in), Thread.ofPlatform().daemon()::start);
    }

    /** Polls, because a blocking read would not end while a child of the rank holds the pipe open. */
    private void copy(Process process, InputStream in) {
        try (in) {
            while (true) {
                boolean ended = !process.isAlive();
                int available = in.available();
                if (available > 0) accept(in.readNBytes(available));
                else if (ended) break;
                else process.waitFor(POLL_MILLIS, TimeUnit.MILLISECONDS);
            }
        } catch (IOException | InterruptedException e) {
            Main.printMessage("lost output of " + label + e);
        }
        if (!line.isEmpty()) accept(new byte[] {'\n'});
    }

    private void accept(byte[] bytes) {
        for (byte next : bytes) {
            if (next != '\n') {
                line.append((char) Byte.toUnsignedInt(next));
                continue;
            }
            if (shown.test(line.toString())) ready.append(label).append(line).append('\n');
            line.setLength(0);
        }
        synchronized (WRITING) {
            out.writeBytes(ready.toString().getBytes(ISO_8859_1));
            out.flush();
        }
        ready.setLength(0);
    }
}
