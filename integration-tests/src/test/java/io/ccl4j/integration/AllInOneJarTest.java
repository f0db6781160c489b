package io.ccl4j.integration;

import static io.ccl4j.integration.Terminal.CHECKOUT;
import static io.ccl4j.integration.Terminal.JAR;
import static io.ccl4j.integration.Terminal.JAVA;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.Store;
import io.ccl4j.integration.Ccl4j.Ended;
import io.ccl4j.integration.Ccl4j.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The all-in-one JAR as a library, with nothing but {@code java}. */
@Execution(CONCURRENT)
class AllInOneJarTest {
    @TempDir
    Path folder;

    @Test
    void itHoldsAllOfCcl4jAndNoClassUnderAnotherProjectsName() throws IOException {
        try (var jar = new ZipFile(JAR.toFile())) {
            List<String> classes = jar.stream()
                    .map(ZipEntry::getName)
                    .filter(name -> name.endsWith(".class"))
                    .toList();
            assertThat(classes)
                    .allMatch(name -> name.startsWith("io/ccl4j/"))
                    .noneMatch(name -> name.startsWith("io/ccl4j/shaded/io/ccl4j/"))
                    .contains(
                            "io/ccl4j/ProcessGroup.class",
                            "io/ccl4j/format/Format.class",
                            "io/ccl4j/mesh/DTensor.class",
                            "io/ccl4j/shaded/io/netty/buffer/ByteBuf.class");
        }
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"cpu, 0", "hccl, 1", "nccl, 1"})
    void twoRanksRunFromItWithNoJvmFlag(String backend, int emulate) throws IOException {
        Files.copy(JAR, folder.resolve("ccl4j-all.jar"));
        Files.copy(CHECKOUT.resolve("examples/SendRecv.java"), folder.resolve("SendRecv.java"));
        try (Store store = Store.host("127.0.0.1", 0)) {
            Terminal terminal = new Terminal(folder)
                    .set("CCL4J_BACKEND", backend)
                    .set("CCL4J_EMULATE", emulate)
                    .set("WORLD_SIZE", 2)
                    .set("MASTER_ADDR", "127.0.0.1")
                    .set("MASTER_PORT", store.port())
                    .set("CCL4J_EXTERNAL_STORE", 1);
            Object[] command = {JAVA, "-cp", "ccl4j-all.jar", "SendRecv.java"};
            try (Running receiver = terminal.set("RANK", 0).start(command)) {
                terminal.set("RANK", 1).run(command).succeeded();
                Ended received = receiver.await().succeeded();
                assertThat(received.output())
                        .containsPattern("received .*1\\.0, 2\\.0.*3\\.0, 1\\.0")
                        .doesNotContain("VIOLATION");
                // Only a vendor's backend calls native code, and then the JVM itself names the flag.
                assertThat(received.output().contains("--enable-native-access=ALL-UNNAMED"))
                        .as(received.output())
                        .isEqualTo(emulate == 1);
            }
        }
    }
}
