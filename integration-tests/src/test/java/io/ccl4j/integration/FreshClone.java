package io.ccl4j.integration;

import static io.ccl4j.integration.Terminal.CHECKOUT;

import io.ccl4j.integration.Ccl4j.Ended;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * A clone of the working tree, and a Maven repository for it that shares the user's downloads but never has their
 * ccl4j.
 */
final class FreshClone implements AutoCloseable {
    private final Path clone;
    private final Path repository;
    private final List<Path> links = new ArrayList<>();

    FreshClone(Path folder) throws IOException {
        clone = folder.resolve("my clone");
        repository = folder.resolve("repository");
        Path downloads = Path.of(System.getProperty("ccl4j.maven.repository"));
        linkAllBut("io", downloads, repository);
        linkAllBut("ccl4j", downloads.resolve("io"), repository.resolve("io"));

        // A repository of its own, so that edits which are not yet committed are tested too.
        Path origin = folder.resolve("origin.git");
        new Terminal(folder).run("git", "init", "--quiet", "--bare", origin).succeeded();
        Terminal git = new Terminal(CHECKOUT).set("GIT_DIR", origin).set("GIT_WORK_TREE", CHECKOUT);
        git.set("GIT_CONFIG_GLOBAL", "/dev/null").run("git", "add", "--all").succeeded();
        git.run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "--quiet", "--message=Snapshot")
                .succeeded();
        new Terminal(folder).run("git", "clone", origin.toUri(), clone).succeeded();
    }

    private void linkAllBut(String name, Path from, Path to) throws IOException {
        Files.createDirectories(to);
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(from, entry -> !entry.endsWith(name))) {
            for (Path entry : entries) links.add(Files.createSymbolicLink(to.resolve(entry.getFileName()), entry));
        }
    }

    Path path() {
        return clone;
    }

    /** The folder in which {@code mvn install} leaves ccl4j's artifacts. */
    Path installed() {
        return repository.resolve("io/ccl4j");
    }

    /** Runs a line of shell, which must succeed, under a time zone and a umask that are unlikely to be the build's. */
    Ended run(Path folder, String line) throws IOException {
        String options = System.getenv().getOrDefault("MAVEN_OPTS", "");
        return new Terminal(folder)
                .set("MAVEN_OPTS", options + " -XX:TieredStopAtLevel=1 -Dmaven.repo.local=" + repository)
                .set("TZ", "Pacific/Chatham")
                .run("bash", "-c", "umask 002; " + line)
                .succeeded();
    }

    @Override
    public void close() throws IOException {
        for (Path link : links) Files.delete(link);
    }
}
