package io.ccl4j.integration;

import static io.ccl4j.integration.LauncherTest.reports;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.integration.Ccl4j.Running;
import io.ccl4j.integration.LauncherTest.Report;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** Where the store and the links listen, on two {@link Host}s that have the networks eth0 and fast0. */
@Tag("slow")
@Execution(CONCURRENT)
class MasterAddressTest {
    private static final List<String> JOB =
            List.of("CCL4J_BACKEND=cpu", "CCL4J_TIMEOUT=120", "WORLD_SIZE=2", "MASTER_PORT=29500");
    private static final List<String> JOINED = List.of("rank 0 of 2 on cpu: 3", "rank 1 of 2 on cpu: 3");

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
        first.cable(second, "fast0", "10.1.0");
    }

    /** Joins once for each {@code NAME=value}, and says which network its tensor has left by. */
    static final class Networks {
        private static final int MIB = 1 << 20;

        public static void main(String[] settings) throws IOException {
            int port = 29_500;
            for (String setting : settings) {
                String[] parts = setting.split("=", 2);
                try (ProcessGroup world = ProcessGroup.builder()
                                .option(parts[0], parts[1])
                                .option("MASTER_PORT", port++)
                                .init();
                        Tensor sum = world.device().zeros(DType.INT8, MIB).fill(1)) {
                    long slow = TwoHostsTest.Traffic.sent("eth0");
                    long fast = TwoHostsTest.Traffic.sent("fast0");
                    world.barrier();
                    world.allReduce(sum);
                    world.barrier();
                    IO.println("rank sent eth0 " + (TwoHostsTest.Traffic.sent("eth0") - slow) / MIB + ", fast0 "
                            + (TwoHostsTest.Traffic.sent("fast0") - fast) / MIB);
                }
            }
        }
    }

    @Test
    void ranksMeetOnOneNetworkAndTheirTensorsCrossAnother() throws IOException {
        List<String> ours = List.of("CCL4J_SOCKET_IFNAME=fast0", "CCL4J_SOCKET_IFNAME=^fast", "CCL4J_SOCKET_IFNAME=");
        List<String> others =
                List.of("MASTER_ADDR=10.0.0.1", "HCCL_SOCKET_IFNAME=absent0", "NCCL_SOCKET_IFNAME==fast0");
        List<Running> ranks = List.of(
                first.start(JOB, others, "RANK=0", Host.java(Networks.class), "CCL4J_BIND_ADDRESS=10.1.0.1", ours),
                second.start(
                        JOB,
                        others,
                        "RANK=1",
                        "GLOO_SOCKET_IFNAME=fast0",
                        Host.java(Networks.class),
                        "CCL4J_BIND_ADDRESS=10.1.0.2",
                        ours));
        String fast = "rank sent eth0 0, fast0 1";
        for (Running rank : ranks) {
            assertThat(reports(List.of(rank))).containsExactly(fast, fast, "rank sent eth0 1, fast0 0", fast);
        }
        assertThat(ranks.getFirst().output()).contains("HCCL_SOCKET_IFNAME=absent0 matches no interface");
    }

    static final class Threads {
        public static void main(String[] arguments) {
            LocalRanks.run(2, world -> {
                if (world.rank() == 0)
                    new ProcessBuilder("ss", "-Hltn").inheritIO().start().waitFor();
                world.barrier();
            });
        }
    }

    @Test
    void ranksThatAreThreadsStayOnLoopbackWhateverTheClusterSets() throws IOException {
        Running job = first.start("CCL4J_BACKEND=cpu", "NCCL_SOCKET_IFNAME=fast0", Host.java(Threads.class));
        assertThat(job.await().succeeded().output()).contains("127.0.0.1").doesNotContain("10.1.0.1");
    }

    @Test
    void aPodThatCallsItselfLocalhostListensOnItsOwnAddressAndNoOther() throws IOException {
        String pod = "KUBERNETES_SERVICE_HOST=10.0.0.99";
        Running master = first.start(JOB, pod, "RANK=0", "MASTER_ADDR=localhost", Host.java(Report.class));
        assertThat(first.awaitListening(29_500, 2)).containsExactlyInAnyOrder("127.0.0.1", "10.0.0.1");
        Running worker = second.start(JOB, pod, "RANK=1", "MASTER_ADDR=node01", Host.java(Report.class));
        assertThat(reports(List.of(master, worker))).isEqualTo(JOINED);
    }

    /** The name stands in for a NAT: only on rank 0's host does it lead to an address that is nobody's. */
    @Test
    void aMasterAddressThatIsForwardedIsServedOnTheNetworkThatLeadsToIt() throws IOException {
        first.knowNames("10.1.0.77 gateway");
        second.knowNames("10.1.0.1 gateway");
        Running master = first.start(JOB, "RANK=0", "MASTER_ADDR=gateway", Host.java(Report.class));
        assertThat(first.awaitListening(29_500, 1)).containsExactly("10.1.0.1");
        Running worker = second.start(JOB, "RANK=1", "MASTER_ADDR=gateway", Host.java(Report.class));
        assertThat(reports(List.of(master, worker))).isEqualTo(JOINED);
    }

    @Test
    void aStoreOnLoopbackSaysSoAndATimeoutSaysWhatEachSideTried() throws IOException {
        Running master = first.start(JOB, "RANK=0", "MASTER_ADDR=localhost", Host.java(Report.class));
        Running hasty = first.start(
                JOB, "CCL4J_TIMEOUT=8", "RANK=0", "MASTER_ADDR=node01", "MASTER_PORT=29501", Host.java(Report.class));
        Running worker = second.start(JOB, "CCL4J_TIMEOUT=1", "RANK=1", "MASTER_ADDR=node01", Host.java(Report.class));
        assertThat(worker.await().output())
                .contains("rank 0 never arrived", "node01:29500", "node02 tried 10.0.0.1 from 10.0.0.2");
        assertThat(hasty.await().output())
                .contains(
                        "rank 1 never arrived",
                        "The store on node01 listens on port 29501 of 10.0.0.1",
                        "No other rank came");
        Host.awaitOutput(master, "That is loopback alone");
        assertThat(master.output())
                .contains("listens on port 29500 of 127.0.0.1.", "set MASTER_ADDR or CCL4J_BIND_ADDRESS");
    }
}
