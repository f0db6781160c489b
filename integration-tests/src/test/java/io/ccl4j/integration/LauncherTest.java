package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.Codec;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import io.ccl4j.integration.Ccl4j.Running;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** Ranks under the real torchrun and mpirun, and under a rank-table script, with emulated NPUs as their devices. */
@Tag("slow")
@Execution(CONCURRENT)
class LauncherTest {
    private static final List<String> ON_NPUS = List.of("CCL4J_BACKEND=hccl", "CCL4J_EMULATE=1", "CCL4J_TIMEOUT=120");

    @TempDir
    private Path folder;

    @AutoClose
    private Host host;

    @BeforeEach
    void makeHost() throws IOException {
        host = Host.alone(folder, "node1");
    }

    /** What the ranks have reported, without the launcher's own lines. */
    static List<String> reports(List<Running> processes) {
        return processes.stream()
                .flatMap(process -> process.await().succeeded().output().lines())
                .filter(line -> line.startsWith("rank "))
                .toList();
    }

    /** Says where it is, and what the ranks' numbers add up to. */
    static final class Report {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.init();
                    Tensor sum = world.device().tensor(new int[] {world.rank() + 1})) {
                world.allReduce(sum);
                IO.println("rank " + world.rank() + " of " + world.size() + " on " + world.device() + ": "
                        + sum.toIntArray()[0]);
            }
        }
    }

    /** At first, rank 1 fails while rank 0 is in init, so the agent's store keeps what rank 0 had written. */
    static final class FailsDuringInit {
        public static void main(String[] arguments) {
            if (System.getenv("TORCHELASTIC_RESTART_COUNT").equals("0")
                    && System.getenv("RANK").equals("1")) {
                Store.connect(System.getenv("MASTER_ADDR"), Integer.parseInt(System.getenv("MASTER_PORT")))
                        .get("ccl4j/job");
                IO.println("rank 1 fails");
                System.exit(1);
            }
            Report.main(arguments);
        }
    }

    @Test
    void torchrunRestartsAJobOnTheStoreOfItsFailedRun() throws IOException {
        Running torchrun = host.start(
                ON_NPUS,
                Tools.program("torchrun"),
                List.of("--nproc-per-node=2", "--max-restarts=1", "--no-python"),
                Host.java(FailsDuringInit.class));
        assertThat(reports(List.of(torchrun)))
                .containsExactlyInAnyOrder("rank 1 fails", "rank 0 of 2 on npu:0: 3", "rank 1 of 2 on npu:1: 3");
    }

    /** In the first run one node's rank fails, and the other's is busy until its agent stops it. */
    static final class FailsOnOneNode {
        public static void main(String[] arguments) throws Exception {
            boolean isFirstRun = !Files.exists(Path.of("failed"));
            try (ProcessGroup world = ProcessGroup.init()) {
                List<String> restarts =
                        world.objects(Codec.STRING).allGather(System.getenv("TORCHELASTIC_RESTART_COUNT"));
                if (isFirstRun && world.rank() == 0) Thread.sleep(Long.MAX_VALUE);
                if (isFirstRun) {
                    Files.createFile(Path.of("failed"));
                    System.exit(1);
                }
                IO.println("rank " + world.rank() + " on " + world.device() + ", restarts "
                        + restarts.stream().sorted().toList());
            }
        }
    }

    /** Both agents are on one host, where rank 1's position would give it another device than its local rank does. */
    @Test
    void ranksMeetAgainThoughOnlyOneAgentHasCountedTheRestart() throws IOException {
        List<Running> agents = new ArrayList<>();
        for (int node = 0; node < 2; node++) {
            agents.add(host.start(
                    ON_NPUS,
                    Tools.program("torchrun"),
                    List.of("--nnodes=2", "--nproc-per-node=1", "--max-restarts=1", "--no-python"),
                    List.of("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:29400", "--rdzv-id=job"),
                    "--rdzv-conf=is_host=" + (node == 0),
                    Host.java(FailsOnOneNode.class)));
        }
        assertThat(reports(agents))
                .containsExactlyInAnyOrder("rank 0 on npu:0, restarts [0, 1]", "rank 1 on npu:0, restarts [0, 1]");
    }

    private Running mpirun(int ranks, String... variables) throws IOException {
        return host.start(
                ON_NPUS,
                List.of(variables),
                Tools.program("mpirun"),
                List.of("--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks),
                Host.java(Report.class));
    }

    @Test
    void twoMpirunsOnAHostNeedNoSettingsAndNeverMeet() throws IOException {
        Running three = mpirun(3);
        Running two = mpirun(2, "CCL4J_BACKEND=cpu");
        assertThat(reports(List.of(three)))
                .containsExactlyInAnyOrder(
                        "rank 0 of 3 on npu:0: 6", "rank 1 of 3 on npu:1: 6", "rank 2 of 3 on npu:2: 6");
        assertThat(reports(List.of(two))).containsExactlyInAnyOrder("rank 0 of 2 on cpu: 3", "rank 1 of 2 on cpu: 3");
    }

    @Test
    void variablesLeftInTheShellDoNotSplitAnMpirunIntoJobsOfOne() throws IOException {
        Ccl4j.Ended ended = mpirun(2, "RANK=0", "WORLD_SIZE=1").await();
        assertThat(ended.status()).isNotZero();
        assertThat(ended.output())
                .contains("RANK=0 and WORLD_SIZE=1 contradict the launcher's OMPI_COMM_WORLD_RANK=")
                .doesNotContain("rank 0 of 1");
    }

    @Test
    void aRankThatAloneSeesOneDeviceTakesItWhateverItsLocalRank() throws IOException {
        List<Running> ranks = new ArrayList<>();
        for (int rank = 0; rank < 2; rank++) {
            List<String> place = List.of(
                    "RANK=" + rank, "LOCAL_RANK=" + rank, "WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1", "MASTER_PORT=29500");
            ranks.add(host.start(ON_NPUS, place, "ASCEND_RT_VISIBLE_DEVICES=" + (4 + rank), Host.java(Report.class)));
        }
        assertThat(reports(ranks)).containsExactly("rank 0 of 2 on npu:0: 3", "rank 1 of 2 on npu:0: 3");
    }

    @Test
    void twoRanksThatSeeTheSameOneDeviceAreRefused() throws IOException {
        assertThat(mpirun(2, "ASCEND_RT_VISIBLE_DEVICES=4").await().output())
                .contains("rank 1 would use device 1, but sees only 1");
    }

    @Test
    void aRankTableScriptNeedsNoMaster() throws IOException {
        Files.writeString(folder.resolve("table.json"), """
            {"version": "1.0", "status": "completed", "server_count": "1", "server_list": [{"server_id": "node1",
              "device": [{"device_id": "5", "rank_id": "0"}, {"device_id": "2", "rank_id": "1"}]}]}
            """);
        List<Running> ranks = new ArrayList<>();
        for (int rank = 0; rank < 2; rank++) {
            ranks.add(host.start(
                    ON_NPUS, "RANK_TABLE_FILE=table.json", "RANK_SIZE=2", "RANK_ID=" + rank, Host.java(Report.class)));
        }
        assertThat(reports(ranks)).containsExactly("rank 0 of 2 on npu:5: 3", "rank 1 of 2 on npu:2: 3");
    }
}
