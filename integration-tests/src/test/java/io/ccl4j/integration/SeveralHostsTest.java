package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import io.ccl4j.integration.Ccl4j.Ended;
import io.ccl4j.integration.Ccl4j.Running;
import io.ccl4j.integration.LauncherTest.Report;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** The {@code ccl4j} command on two {@link Host}s, by its options and by the variables of Kubernetes' operators. */
@Tag("slow")
@Execution(CONCURRENT)
class SeveralHostsTest {
    private static final List<String> SETTINGS =
            List.of("CCL4J_BACKEND=cpu", "CCL4J_TIMEOUT=120", "CCL4J_AOT_CACHE=off", "CCL4J_SECRET=shared");
    private static final List<String> RANKS = List.of(
            "-J-XX:+UseSerialGC",
            "-J-XX:TieredStopAtLevel=1",
            "-cp",
            Path.of("target", "test-classes").toAbsolutePath().toString());

    @TempDir
    private Path folder;

    @AutoClose
    private Host first;

    @AutoClose
    private Host second;

    @BeforeEach
    void makeHosts() throws IOException {
        first = Host.alone(folder, "node01");
        second = first.neighbour("node02");
    }

    private Running ccl4j(int node, List<String> variables, Object... words) throws IOException {
        List<Object> all =
                new ArrayList<>(List.of(SETTINGS, variables, Path.of(System.getProperty("java.home"), "bin", "java")));
        all.addAll(List.of(Ccl4j.LEAN_JVM, "-jar", Ccl4j.JAR));
        all.addAll(List.of(words));
        return (node == 0 ? first : second).start(all.toArray());
    }

    private static List<String> place(int node) {
        return List.of("--nnodes", "2", "--node-rank", String.valueOf(node), "--master", "node01:29500");
    }

    private List<Ended> onBoth(String command, Object... words) throws IOException {
        List<Running> nodes = new ArrayList<>();
        for (int node = 0; node < 2; node++)
            nodes.add(ccl4j(node, List.of(), command, place(node), RANKS, List.of(words)));
        return nodes.stream().map(Running::await).toList();
    }

    @Test
    void hostsWithDifferentNumbersOfRanksFormOneWorldThoughTheMastersNameIsLoopback() throws IOException {
        first.knowNames("127.0.1.1 node01");
        Running late = ccl4j(1, List.of(), "run", "-n", 1, place(1), RANKS, Report.class.getName());
        Running master = ccl4j(0, List.of(), "run", "-n", 2, place(0), RANKS, Report.class.getName());
        assertThat(master.await().succeeded().output().lines())
                .containsExactlyInAnyOrder("[0] rank 0 of 3 on cpu: 6", "[1] rank 1 of 3 on cpu: 6");
        assertThat(late.await().succeeded().output()).isEqualTo("[2] rank 2 of 3 on cpu: 6\n");
    }

    @Test
    void nodeZeroWritesTheTraceOfAllHosts() throws IOException {
        Path trace = folder.resolve("trace.json");
        List<Ended> nodes = onBoth("run", "-n", 1, "--trace", trace, Report.class.getName());
        assertThat(nodes.getLast().succeeded().output()).contains("node 0 writes the trace");
        assertThat(nodes.getFirst().succeeded().output()).doesNotContain("lacks");
        assertThat(trace).content().contains("{\"name\":\"rank 0\"}", "{\"name\":\"rank 1\"}", "\"allReduce\"");
    }

    @Tag("exhaustive")
    @Test
    void aHostThatHasLostNodeZeroWritesItsOwnPartOfTheTrace() throws IOException {
        List<String> settings = List.of("CCL4J_KEEPALIVE=3", "CCL4J_TIMEOUT=3600");
        List<Running> nodes = new ArrayList<>();
        for (int node = 0; node < 2; node++) {
            List<String> trace = List.of("--trace", "trace" + node + ".json");
            nodes.add(ccl4j(
                    node, settings, "run", "-n", 1, place(node), RANKS, trace, SilentLossTest.Sums.class.getName()));
        }
        nodes.forEach(node -> Host.awaitOutput(node, "joined"));
        second.shell("ip neighbour replace 10.0.0.1 lladdr 02:00:00:00:00:99 nud permanent dev eth0");
        assertThat(nodes.getLast().await().output()).contains("survivors [1]", "the trace is in trace1.json");
        assertThat(folder.resolve("trace1.json")).content().contains("allReduce (failed)");
    }

    /** The name stands in for a Service, whose address is none of the first pod's. */
    @Test
    void aMindXJobNeedsNoOption() throws IOException {
        first.knowNames("10.0.0.1 node01", "10.96.0.7 service");
        second.knowNames("10.0.0.1 service");
        List<Running> pods = new ArrayList<>();
        for (int pod = 0; pod < 2; pod++) {
            String variables = "KUBERNETES_SERVICE_HOST=10.96.0.1 CCL4J_SECRET= RANK=" + pod
                    + " WORLD_SIZE=4 LOCAL_WORLD_SIZE=2 LOCAL_RANK=0,1 MASTER_ADDR=service MASTER_PORT=2222";
            pods.add(ccl4j(pod, List.of(variables.split(" ")), "run", RANKS, Report.class.getName()));
        }
        assertThat(pods.getFirst().await().succeeded().output())
                .contains("[0] rank 0 of 4 on cpu: 10", "[1] rank 1 of 4 on cpu: 10", "CCL4J_SECRET is not set");
        assertThat(pods.getLast().await().succeeded().output())
                .contains("[2] rank 2 of 4 on cpu: 10", "[3] rank 3 of 4 on cpu: 10");
    }

    @Test
    void aKubeflowJobHasOneRankForEachDevice() throws IOException {
        List<String> variables = List.of(
                "PET_NNODES=1",
                "PET_NODE_RANK=0",
                "PET_NPROC_PER_NODE=auto",
                "CCL4J_BACKEND=hccl",
                "CCL4J_EMULATOR_DEVICES=2");
        assertThat(ccl4j(0, variables, "run", "--emulate", RANKS, Report.class.getName())
                        .await()
                        .succeeded()
                        .output())
                .contains("[0] rank 0 of 2 on npu:0: 3", "[1] rank 1 of 2 on npu:1: 3");
    }

    /** Rank 1's first process fails. Rank 0 is in no operation, so only its launcher can end it. */
    static final class FailsOnce {
        public static void main(String[] arguments) {
            try (Store store =
                    Store.connect(System.getenv("MASTER_ADDR"), Integer.parseInt(System.getenv("MASTER_PORT")))) {
                if (System.getenv("RANK").equals("0")) {
                    store.set("ccl4j/hosts/stop", new byte[] {'x', ' ', 'y'});
                    store.set("ready", new byte[0]);
                    store.get("back");
                    return;
                }
                store.get("ready");
                if (System.getenv("CCL4J_RESTART_COUNT").equals("0")) System.exit(7);
                store.set("back", new byte[0]);
                Worker.pause(Duration.ofSeconds(2));
                IO.println("the store is still there: " + store.check("back"));
            }
        }
    }

    @Test
    void aFailureOnOneHostStopsTheOther() throws IOException {
        List<Ended> nodes = onBoth("run", "-n", 1, FailsOnce.class.getName());
        assertThat(nodes).extracting(Ended::status).containsExactly(1, 7);
        assertThat(nodes.getFirst().output())
                .contains("on node 1 (node02), rank 1 exited with status 7; all ranks have been stopped");
    }

    @Test
    void theStoreOutlivesTheMastersRanksForARankThatIsStartedAgain() throws IOException {
        List<Ended> nodes = onBoth("run", "-n", 1, "--max-restarts", 1, FailsOnce.class.getName());
        nodes.forEach(Ended::succeeded);
        assertThat(nodes.getLast().linesOf(1)).containsExactly("the store is still there: true");
    }

    /** The second host loses its launcher and its rank at once, as a pod that is evicted does. */
    static final class Replaced {
        public static void main(String[] arguments) {
            try (Store store =
                    Store.connect(System.getenv("MASTER_ADDR"), Integer.parseInt(System.getenv("MASTER_PORT")))) {
                ProcessGroup.Builder builder = ProcessGroup.builder().store(store);
                if (store.check("lost")) {
                    sum(builder.join());
                    return;
                }
                try (ProcessGroup world = builder.init()) {
                    world.barrier();
                    if (world.rank() == 1) {
                        store.get("ready");
                        store.set("lost", new byte[0]);
                        ProcessHandle.current().parent().orElseThrow().destroyForcibly();
                        Runtime.getRuntime().halt(9);
                    }
                    store.set("ready", new byte[0]);
                    try (ProcessGroup rest = world.shrink()) {
                        sum(rest.grow(store, 1));
                    }
                }
            }
        }

        private static void sum(ProcessGroup group) {
            try (group;
                    Tensor one = group.device().tensor(new int[] {1})) {
                group.allReduce(one);
                IO.println("together again: " + one.toIntArray()[0]);
            }
        }
    }

    @Test
    void aHostThatIsReplacedJoinsAndTheJobSucceeds() throws IOException {
        Running master = ccl4j(0, List.of(), "run", "-n", 1, place(0), RANKS, Replaced.class.getName());
        Ended lost = ccl4j(1, List.of(), "run", "-n", 1, place(1), RANKS, Replaced.class.getName())
                .await();
        assertThat(lost.status()).as(lost.output()).isEqualTo(137);
        Running again = ccl4j(1, List.of(), "run", "-n", 1, place(1), RANKS, Replaced.class.getName());
        assertThat(again.await().succeeded().output()).isEqualTo("[1] together again: 2\n");
        assertThat(master.await().succeeded().output()).isEqualTo("[0] together again: 2\n");
    }

    @Test
    void benchAndConformanceReportOnTheFirstHost() throws IOException {
        List<Ended> bench = onBoth("bench", "-n", 1, "--millis", 0, "-e", 16, "all-reduce");
        assertThat(bench.getFirst().succeeded().output()).contains("ranks 2", "# Out of bounds values : 0 OK");
        assertThat(bench.getLast().succeeded().output()).isEmpty();

        List<Ended> suite = onBoth("conformance", "-n", 1, "--filter", "barrier");
        assertThat(suite.getFirst().succeeded().output())
                .contains("cpu, 2 ranks")
                .containsPattern("[1-9]\\d* passed, 0 failed");
        assertThat(suite.getLast().succeeded().output()).isEmpty();
    }

    private List<Ended> doctors(List<String> ofFirst, List<String> ofSecond) throws IOException {
        return List.of(ccl4j(0, ofFirst, "doctor", place(0)), ccl4j(1, ofSecond, "doctor", place(1))).stream()
                .map(Running::await)
                .toList();
    }

    @Test
    void doctorPassesHostsThatAgreeAndReachEachOther() throws IOException {
        for (Ended doctor : doctors(List.of("CCL4J_CHECKS=1"), List.of("NCCL_DEBUG=INFO"))) {
            assertThat(doctor.succeeded().output())
                    .contains(
                            "The hosts agree",
                            "Every host reaches every other",
                            "Note: the hosts differ in NCCL_DEBUG: node 0 (node01) has none; node 1 (node02) has INFO");
        }
    }

    @Test
    void doctorNamesASettingThatDiffersAndAHostThatCannotBeCalled() throws IOException {
        second.shell("ip address add 10.7.0.2/32 dev lo");
        List<String> onNpus = List.of("CCL4J_BACKEND=hccl", "CCL4J_EMULATE=1");
        List<String> odd = new ArrayList<>(onNpus);
        odd.addAll(List.of("HCCL_BUFFSIZE=64", "CCL4J_BIND_ADDRESS=10.7.0.2"));
        List<Ended> doctors = doctors(onNpus, odd);
        for (Ended doctor : doctors) {
            assertThat(doctor.status()).isOne();
            assertThat(doctor.output())
                    .contains(
                            "disagree on HCCL_BUFFSIZE: node 0 (node01) has 200; node 1 (node02) has 64",
                            "The links do not work");
        }
        assertThat(doctors.getFirst().output()).contains("cannot be reached at 10.7.0.2");
    }
}
