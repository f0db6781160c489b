package io.ccl4j.transport.link;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@link ShortageScenarios} in JVMs of their own, with low limits. */
@Timeout(120)
class ShortageTest {
    private static final String DESCRIPTORS =
            "this process has run out of file descriptors; raise the limit of 128 with ulimit -n";

    @TempDir
    Path folder;

    @Test
    void aLackOfDescriptorsNamesTheLimitAndSparesTheEventLoops() throws IOException, InterruptedException {
        assertThat(run("descriptors", "-Xmx64m").lines())
                .contains(
                        "connect: Local: " + DESCRIPTORS,
                        "peer: Lost: it has ended the link, and reports: " + DESCRIPTORS,
                        "late peer: Lost: it has ended the link, and reports: " + DESCRIPTORS,
                        "accept: Local: " + DESCRIPTORS,
                        "afterwards: succeeded")
                .anyMatch(line -> line.startsWith("endpoint: IOException") && line.endsWith(DESCRIPTORS))
                .anyMatch(line -> line.startsWith("store server: ShortageException") && line.endsWith(DESCRIPTORS))
                .anyMatch(line -> line.startsWith("store client: ShortageException") && line.endsWith(DESCRIPTORS))
                .anyMatch(line -> line.startsWith("store accept: ShortageException") && line.endsWith(DESCRIPTORS));
    }

    @Test
    void unexpectedMessagesNeedNoHeapAndALackOfHeapFailsOneReceive() throws IOException, InterruptedException {
        assertThat(run("heap", "-Xmx24m").lines())
                .contains(
                        "flood of 65536 bytes: 0 wrong",
                        "flood of 8 bytes: 0 wrong",
                        "huge: Local: this process has run out of heap; raise the limit with -Xmx",
                        "afterwards: succeeded");
    }

    @Test
    void aLackOfDirectMemoryNamesTheLimit() throws IOException, InterruptedException {
        assertThat(run("direct", "-XX:MaxDirectMemorySize=8m", "-Dio.netty.allocator.type=unpooled")
                        .lines())
                .contains("send: Local: this process has run out of direct memory; raise the limit with"
                        + " -XX:MaxDirectMemorySize");
    }

    @Test
    void aLoggerOrACallbackThatThrowsEndsNoEventLoop() throws IOException, InterruptedException {
        assertThat(run("throwing", "-Xmx64m").lines()).contains("logged: true", "afterwards: succeeded");
    }

    private String run(String scenario, String... options) throws IOException, InterruptedException {
        String path =
                System.getProperty("jdk.module.path", "") + File.pathSeparator + System.getProperty("java.class.path");
        Path output = folder.resolve("output");
        var builder = new ProcessBuilder("sh", "-c", "ulimit -n 128 && exec \"$@\"", "sh");
        builder.command()
                .add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        builder.command().addAll(List.of(options));
        builder.command().addAll(List.of("-XX:+UseSerialGC", "-cp", path, ShortageScenarios.class.getName(), scenario));
        Process child = builder.redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            assertThat(child.waitFor()).as(() -> read(output)).isZero();
            return read(output);
        } finally {
            child.destroyForcibly();
        }
    }

    private static String read(Path output) {
        try {
            return Files.readString(output);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
