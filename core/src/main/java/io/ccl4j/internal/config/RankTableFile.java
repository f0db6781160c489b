package io.ccl4j.internal.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Log;
import io.ccl4j.internal.util.Wait;
import java.io.IOException;
import java.io.InputStream;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Waits for an Ascend rank table that its operator has yet to fill in. Both the job's port and the backend depend on
 * the whole table. Only the backend parses it, and says what is wrong with it.
 */
public final class RankTableFile {
    public static final String SETTING = "RANK_TABLE_FILE";

    private static final Pattern NOT_READY = Pattern.compile("(?i)\"status\"\\s*:\\s*\"\\s*initializing\\s*\"");
    private static final Duration PAUSE = Duration.ofMillis(100);
    private static final int MOST_BYTES = 64 << 20;

    /** An operator rewrites the file in place, so it may be empty or cut short for a moment. */
    private static final Duration LONGEST_REWRITE = Duration.ofSeconds(5);

    private RankTableFile() {}

    /** Returns the file's text once it is ready, or empty if there is no table or it cannot be read. */
    public static Optional<String> await(Options options) {
        Optional<Path> file = options.get(SETTING).map(Path::of);
        if (file.isEmpty()) return Optional.empty();
        Optional<String> text = read(file.get());
        if (!isInitializing(text)) return text;
        Log.log(Level.INFO, "Waiting for " + options.quote(SETTING) + ", whose status is \"initializing\"", null);
        long start = System.nanoTime();
        long lastInitializing = start;
        while (System.nanoTime() - start < options.timeout().toNanos()) {
            pause();
            text = read(file.get());
            if (isInitializing(text)) lastInitializing = System.nanoTime();
            else if (isWhole(text) || System.nanoTime() - lastInitializing > LONGEST_REWRITE.toNanos()) return text;
        }
        throw new CclTimeoutException(
                "init timed out after " + ErrorText.duration(options.timeout()) + ": the status in "
                        + options.quote(SETTING) + " is still \"initializing\". Its operator completes it once every"
                        + " pod has its devices; to do without it, set " + SETTING + "=off",
                List.of());
    }

    /** Dropping NULs makes the ASCII in UTF-16 adjacent. */
    private static Optional<String> read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            return Optional.of(new String(in.readNBytes(MOST_BYTES), ISO_8859_1).replace("\0", ""));
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    private static boolean isInitializing(Optional<String> text) {
        return text.isPresent() && NOT_READY.matcher(text.get()).find();
    }

    private static boolean isWhole(Optional<String> text) {
        long opened = text.orElse("").chars().filter(c -> c == '{').count();
        return opened > 0
                && opened == text.orElse("").chars().filter(c -> c == '}').count();
    }

    /** The file may be large, so it is not read at every poll. */
    private static void pause() {
        if (Wait.until(Wait.isTrueLater(() -> false), Clock.SYSTEM, PAUSE.toNanos()) == Wait.Outcome.INTERRUPTED) {
            throw new CclException("init: interrupted while waiting for " + SETTING, new InterruptedException());
        }
    }
}
