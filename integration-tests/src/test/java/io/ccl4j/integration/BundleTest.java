package io.ccl4j.integration;

import static io.ccl4j.integration.Terminal.CHECKOUT;
import static io.ccl4j.integration.Terminal.JAR;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.integration.Ccl4j.Ended;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The archive of {@code scripts/bundle}, unpacked where there is no Java on the path and no network but loopback. */
@Tag("slow")
class BundleTest {
    private static final Path SCRIPT = CHECKOUT.resolve("scripts/bundle");

    @TempDir
    static Path folder;

    private static Path home;

    @BeforeAll
    static void packAndUnpack() throws IOException {
        Terminal terminal = new Terminal(folder);
        Tools.require(
                terminal.run("sh", "-c", "unshare --map-root-user --net ip link set lo up")
                                .status()
                        == 0,
                "unshare and ip, and the right to make a network namespace: apt-get install util-linux iproute2");
        home = Files.createDirectory(folder.resolve("far away"));
        terminal.run(SCRIPT, "--jar", JAR, "bundle.tar.gz").succeeded();
        terminal.run("tar", "-xzf", "bundle.tar.gz", "-C", home).succeeded();
        Path bin = Files.createDirectory(folder.resolve("bin"));
        Files.createSymbolicLink(bin.resolve("ccl4j"), home.resolve("ccl4j/bin/ccl4j"));
        terminal.run("sh", "-c", "cp \"$(command -v readlink)\" bin").succeeded();
    }

    private static Ended ccl4j(String arguments) throws IOException {
        String line = "ip link set lo up && exec env -i PATH=\"$PWD/bin\" ccl4j " + arguments;
        return new Terminal(folder).run("unshare", "--map-root-user", "--net", "sh", "-c", line);
    }

    @Test
    void itIsUnder50Megabytes() throws IOException {
        assertThat(Files.size(folder.resolve("bundle.tar.gz"))).isLessThan(50_000_000);
    }

    @Test
    void doctorRunsOnTheBundledRuntime() throws IOException {
        assertThat(ccl4j("doctor").succeeded().output())
                .contains(home.toRealPath() + "/ccl4j/runtime", "Backend hccl", "Backend nccl", "Backend cpu")
                .containsPattern("Host kernels: +C, ");
    }

    @Test
    void conformancePassesWithTwoRanksOnOneGpu() throws IOException {
        assertThat(ccl4j("conformance -n 2 --share-gpu --emulate --filter '^(send|allReduce):'")
                        .succeeded()
                        .output())
                .contains("nccl (emulated)")
                .containsPattern("pass .* allReduce: ");
        assertThat(folder.resolve("ccl4j-conformance.xml")).content().contains("failures=\"0\"");
    }

    @Test
    void benchPrintsItsTable() throws IOException {
        assertThat(ccl4j("bench -n 2 --backend cpu --millis 0 -e 64K all-reduce")
                        .succeeded()
                        .output())
                .contains("busbw");
    }

    @Test
    void aSourceProgramCompilesAndSharesTheGpu() throws IOException {
        Files.writeString(folder.resolve("Where.java"), """
                import io.ccl4j.*;

                void main() {
                    try (ProcessGroup world = ProcessGroup.init();
                            Tensor sum = world.device().tensor(new int[] {world.rank() + 1})) {
                        world.allReduce(sum);
                        IO.println(sum.toIntArray()[0] + " on " + world.device());
                    }
                }
                """);
        Ended ended = ccl4j("run -n 2 --share-gpu --emulate Where.java").succeeded();
        assertThat(ended.linesOf(0)).last().asString().startsWith("3 on cuda:0");
        assertThat(ended.linesOf(1)).last().asString().startsWith("3 on cuda:0");
    }

    @Test
    @Tag("exhaustive")
    void theBundledRuntimeMakesAnAotCacheAndStartsFromIt() throws IOException {
        Terminal terminal = new Terminal(folder).set("CCL4J_AOT_CACHE", "on").set("XDG_CACHE_HOME", folder);
        Files.writeString(folder.resolve("Join.java"), "void main() { io.ccl4j.ProcessGroup.init().close(); }");
        terminal.run("bin/ccl4j", "cache").succeeded();
        Ended ended = terminal.run("bin/ccl4j", "run", "-n", 1, "--backend", "cpu", "-J-verbose:class", "Join.java");
        assertThat(ended.succeeded().output()).contains("io.ccl4j.ProcessGroup source: shared objects file");
    }

    @Test
    void badUsageMakesNoArchive() throws IOException {
        Ended ended = new Terminal(folder).run(SCRIPT, "--jar", "missing.jar", "never.tar.gz");
        assertThat(ended.status()).isOne();
        assertThat(ended.output()).contains("--jar needs an existing file");
        assertThat(folder.resolve("never.tar.gz")).doesNotExist();
    }
}
