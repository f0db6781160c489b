package io.ccl4j.cli;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;

/** Makes the {@link AotCache}, one process at a time, and removes old ones. */
@Command(name = "cache", description = "Make the cache from which 'run' starts quickly, and print its folder.")
final class CacheCommand implements Callable<Integer> {
    /** How long {@code run} leaves an attempt alone, which may be at work or may have failed. */
    private static final Duration RETRY = Duration.ofMinutes(15);

    private static final int MOST_CACHES = 3;

    /**
     * Runs this command at the lowest priority, in a process that outlives this one and holds none of its streams. Of
     * several runs that end together, only the one that makes the cache's folder does so.
     */
    static void startInBackground(AotCache cache) {
        File folder = cache.folder().toFile();
        long now = System.currentTimeMillis();
        if (!folder.mkdir() && (now - folder.lastModified() < RETRY.toMillis() || !folder.setLastModified(now))) return;
        List<String> command = List.of(
                "nice", "-n", "19", RankJvm.executable(), "-XX:+UseSerialGC", "-jar", cache.jar().toString(), "cache");
        try {
            AotTraining.process(command, cache).redirectOutput(Redirect.DISCARD).start();
        } catch (IOException e) {
            // Jobs run without the cache.
        }
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (!AotCache.isOn()) throw new UsageException(AotCache.SETTING + " is off");
        AotCache cache = AotCache.locate();
        try (FileChannel file = FileChannel.open(cache.folder().resolveSibling("lock"), CREATE, WRITE);
                FileLock _ = file.lock()) {
            Files.createDirectories(cache.folder());
            removeOldCaches(cache.folder());
            var training = new AotTraining(cache);
            if (!training.isSound()) training.run();
        }
        IO.println(cache.folder());
        return 0;
    }

    /** A job that runs from a cache has its files open, and does not miss them. */
    private static void removeOldCaches(Path own) throws IOException {
        try (Stream<Path> all = Files.list(own.resolveSibling(""))) {
            List<Path> old = all.filter(path -> Files.isDirectory(path) && !path.equals(own))
                    .sorted(Comparator.comparingLong(path -> -path.toFile().lastModified()))
                    .skip(MOST_CACHES - 1)
                    .toList();
            for (Path folder : old) new TemporaryFolder(folder).close();
        }
    }
}
