package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.ProcessGroup;
import io.ccl4j.integration.Ccl4j.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** JVM ranks in jobs of the real PyTorch. {@code CCL4J_TEST_PEERS} chooses its release. */
@Tag("slow")
@Execution(CONCURRENT)
class GlooTest {
    @TempDir
    Path folder;

    /** The second way has PyTorch connect on first use, and end the making of each group with a barrier in the store. */
    @ParameterizedTest
    @ValueSource(strings = {"TORCH_GLOO_LAZY_INIT=0", "TORCH_GLOO_LAZY_INIT=1 TORCH_DIST_INIT_BARRIER=1"})
    void tagsSubgroupsMismatchesAndAKilledRank(String variables) throws IOException {
        List<String> settings = List.of(variables.split(" ", -1));
        try (Host host = Host.alone(folder, "node1")) {
            PyTorch.awaitBoth(
                    host.start(PyTorch.SETTINGS, settings, PyTorch.script("gloo_cases.py")),
                    host.start(PyTorch.SETTINGS, settings, PyTorch.java(GlooCases.class)));
        }
    }

    /**
     * The JVM hosts the store, under a name that stands for loopback on its own host. Python has the greater address, and
     * so is the one that calls.
     */
    @Test
    void aJvmOnTheMastersHostIsCalledFromAnotherHost() throws IOException {
        List<String> job = List.of("MASTER_ADDR=node1", "MASTER_PORT=29400", "WORLD_SIZE=2", "CCL4J_PROTOCOL=torch");
        String program =
                "import torch.distributed as d; d.init_process_group('gloo'); d.barrier(); d.destroy_process_group()";
        try (Host first = Host.alone(folder, "node1");
                Host second = first.neighbour("node2")) {
            first.cable(second, "eth1", "192.168.0");
            first.knowNames("127.0.1.1 node1");
            PyTorch.awaitBoth(
                    second.start(job, "RANK=1", "GLOO_SOCKET_IFNAME=eth1", Tools.program("python"), "-c", program),
                    first.start(job, "RANK=0", Host.java(Barrier.class)));
        }
    }

    static final class Barrier {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.builder().backend("cpu").init()) {
                world.barrier();
            }
        }
    }

    @Test
    void theExampleTrainsUnderTorchrun() throws IOException {
        Path torchrun = Tools.program("torchrun");
        Path java = Path.of(System.getProperty("java.home"), "bin");
        try (Host host = Host.alone(folder, "node1")) {
            String output = host.start(
                            PyTorch.SETTINGS,
                            "PATH=" + torchrun.getParent() + ":" + java + ":" + System.getenv("PATH"),
                            "JAVA_TOOL_OPTIONS=" + String.join(" ", Ccl4j.LEAN_JVM),
                            List.of(torchrun, "--nproc-per-node", 3, "--no-python"),
                            Path.of("../examples/torch/rank.sh").toAbsolutePath(),
                            Ccl4j.JAR)
                    .await()
                    .succeeded()
                    .output();
            Matcher last = Pattern.compile("weights after epoch 4: \\[(.*)]").matcher(output);
            assertThat(last.find()).as(output).isTrue();
            assertThat(Stream.of(last.group(1).split(", ", -1))
                            .mapToDouble(Double::parseDouble)
                            .toArray())
                    .containsExactly(new double[] {2, -3, 0.5, 1}, within(0.01));
        }
    }

    /** In a world of 2 the JVM hosts the store, a world of 3 meets by tcp://, and one of 5 has two JVM ranks. */
    @Test
    void everyRankGetsTheBitsOfAnAllPythonRun() throws IOException {
        List<String> jobs = List.of("2:29402:0", "3:29403:1", "5:29405:3,4");
        try (Host host = Host.alone(folder, "node1")) {
            Running python = host.start(PyTorch.SETTINGS, PyTorch.script("gloo_sweep.py"), jobs);
            Running java = host.start(PyTorch.SETTINGS, Host.java(GlooSweep.class), jobs);
            PyTorch.awaitBoth(python, java);
        }
        for (int size : List.of(2, 3, 5)) {
            for (int rank = 0; rank < size; rank++) {
                List<String> expected = Files.readAllLines(folder.resolve("python-" + size + "-" + rank + ".txt"));
                List<String> mixed = Files.readAllLines(folder.resolve("mixed-" + size + "-" + rank + ".txt"));
                assertThat(mixed).hasSameSizeAs(expected).hasSizeGreaterThan(200);
                assertThat(mixed.stream().filter(line -> !expected.contains(line)))
                        .as("the results that differ on rank %d of %d", rank, size)
                        .isEmpty();
            }
        }
    }
}
