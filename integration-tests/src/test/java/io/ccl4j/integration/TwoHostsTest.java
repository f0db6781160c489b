package io.ccl4j.integration;

import static io.ccl4j.integration.LauncherTest.reports;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.integration.Ccl4j.Running;
import io.ccl4j.integration.LauncherTest.Report;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** Jobs that span two {@link Host}s, in the environments that Slurm and Kubernetes give their ranks. */
@Tag("slow")
@Execution(CONCURRENT)
class TwoHostsTest {
    private static final List<String> ON_CPUS = List.of("CCL4J_BACKEND=cpu", "CCL4J_TIMEOUT=120");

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

    private Running srun(int rank, Class<?> program) throws IOException {
        return (rank < 2 ? first : second)
                .start(
                        ON_CPUS,
                        List.of("SLURM_JOB_ID=4711", "SLURM_STEP_ID=0", "SLURM_STEP_NODELIST=node[01-02]"),
                        List.of("SLURM_STEP_NUM_TASKS=4", "SLURM_STEP_TASKS_PER_NODE=2(x2)"),
                        List.of("SLURM_PROCID=" + rank, "SLURM_NODEID=" + rank / 2, "SLURM_LOCALID=" + rank % 2),
                        Host.java(program));
    }

    /** Tells by the kernel's own counters which way its tensors went. */
    static final class Traffic {
        private static final int MIB = 1 << 20;

        public static void main(String[] arguments) throws IOException {
            try (ProcessGroup world = ProcessGroup.init()) {
                String rank = "rank " + world.rank();
                IO.println(rank + " within its host: " + exchange(world, world.rank() ^ 1));
                IO.println(rank + " between the hosts: " + exchange(world, world.rank() ^ 2));
                IO.println(rank + " shares with the other host: " + share(world, world.rank() ^ 2));
                IO.println(rank + " shares within its host: " + share(world, world.rank() ^ 1));
                try (Tensor sum = world.device().zeros(DType.INT32, MIB).fill(world.rank() + 1)) {
                    world.allReduce(sum);
                    IO.println(rank + " sums to " + distinct(sum));
                }
            }
        }

        private static String exchange(ProcessGroup world, int peer) throws IOException {
            try (Tensor out = world.device().zeros(DType.INT32, MIB).fill(world.rank());
                    Tensor in = world.device().zeros(DType.INT32, MIB).fill(-1)) {
                long loopback = sent("lo");
                long cable = sent("eth0");
                world.barrier();
                world.batch().send(out, peer).recv(in, peer).submit().await();
                world.barrier();
                String result = "got " + distinct(in) + ", lo " + (sent("lo") - loopback) / MIB + " MiB, eth0 "
                        + (sent("eth0") - cable) / (4 * MIB) + " tensors";
                world.barrier();
                return result;
            }
        }

        private static String share(ProcessGroup world, int peer) {
            try (Tensor own = world.device().tensor(new int[] {world.rank()})) {
                world.share(own, peer);
                try (Tensor peers = world.openShared(peer)) {
                    return "sees " + distinct(peers);
                }
            } catch (CclException e) {
                return e.getMessage().contains("is on another host") ? "refused for " + e.ranks() : e.toString();
            }
        }

        private static List<Integer> distinct(Tensor tensor) {
            return Arrays.stream(tensor.toIntArray()).distinct().boxed().toList();
        }

        static long sent(String device) throws IOException {
            return Files.readAllLines(Path.of("/proc/self/net/dev")).stream()
                    .map(line -> line.strip().split("[: ]+", -1))
                    .filter(columns -> columns[0].equals(device))
                    .mapToLong(columns -> Long.parseLong(columns[9]))
                    .sum();
        }
    }

    @Test
    void ranksUseSharedMemoryWithinAHostAndTcpBetweenHosts() throws IOException {
        List<Running> ranks = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        for (int rank = 0; rank < 4; rank++) {
            ranks.add(srun(rank, Traffic.class));
            expected.add("rank " + rank + " within its host: got [" + (rank ^ 1) + "], lo 0 MiB, eth0 0 tensors");
            expected.add("rank " + rank + " between the hosts: got [" + (rank ^ 2) + "], lo 0 MiB, eth0 2 tensors");
            expected.add("rank " + rank + " shares with the other host: refused for [" + (rank ^ 2) + "]");
            expected.add("rank " + rank + " shares within its host: sees [" + (rank ^ 1) + "]");
            expected.add("rank " + rank + " sums to [10]");
        }
        assertThat(reports(ranks)).isEqualTo(expected);
    }

    /** Counts the bytes of one all-reduce on its host's interface, with the headers of their packets. */
    static final class Crossings {
        private static final int COUNT = 1 << 20;

        public static void main(String[] arguments) throws IOException {
            try (ProcessGroup world = ProcessGroup.init();
                    Tensor sum = world.device().zeros(DType.FLOAT32, COUNT).fill(world.rank() + 1)) {
                long before = Traffic.sent("eth0");
                world.barrier();
                world.allReduce(sum);
                world.barrier();
                double tensors = (Traffic.sent("eth0") - before) / (double) (COUNT * Float.BYTES);
                float[] values = sum.toFloatArray();
                List<Float> distinct = IntStream.range(0, COUNT)
                        .mapToObj(i -> values[i])
                        .distinct()
                        .toList();
                IO.println("rank " + world.rank() + " sums to " + distinct + ", and its host sent "
                        + (tensors >= 1 && tensors <= 1.1 ? "the tensor once" : tensors + " tensors"));
            }
        }
    }

    @Test
    void anAllReduceOnTwoHostsOfFourRanksCrossesTheNetworkOnceEachWay() throws IOException {
        List<String> job = List.of("WORLD_SIZE=8", "MASTER_ADDR=node01", "MASTER_PORT=29500");
        List<Running> ranks = new ArrayList<>();
        List<String> expected = new ArrayList<>();
        for (int rank = 0; rank < 8; rank++) {
            ranks.add((rank < 4 ? first : second).start(ON_CPUS, job, "RANK=" + rank, Host.java(Crossings.class)));
            expected.add("rank " + rank + " sums to [36.0], and its host sent the tensor once");
        }
        assertThat(reports(ranks)).isEqualTo(expected);
    }

    @Test
    void aPodWaitsForItsOwnNameToBePublished() throws Exception {
        List<Running> pods = new ArrayList<>();
        for (Host pod : List.of(first, second)) {
            pods.add(pod.start(
                    ON_CPUS,
                    List.of("KUBERNETES_SERVICE_HOST=10.0.0.99", "JOB_COMPLETION_INDEX=" + pods.size()),
                    List.of("WORLD_SIZE=2", "MASTER_ADDR=train-0.train"),
                    Host.java(Report.class)));
        }
        assertThat(pods.getFirst().process().waitFor(Duration.ofSeconds(4)))
                .as(pods.getFirst().output())
                .isFalse();
        for (Host pod : List.of(first, second)) pod.knowNames("10.0.0.1 train-0.train");
        assertThat(reports(pods)).containsExactly("rank 0 of 2 on cpu: 3", "rank 1 of 2 on cpu: 3");
    }

    @Test
    void aMasterWhoseNameIsLoopbackOnItsOwnHostIsJoined() throws IOException {
        first.knowNames("127.0.1.1 node01");
        List<Running> ranks = new ArrayList<>();
        for (int rank = 0; rank < 4; rank++) ranks.add(srun(rank, Report.class));
        assertThat(reports(ranks)).hasSize(4).allMatch(line -> line.endsWith("of 4 on cpu: 10"));
    }

    @Test
    void aRankThatListensOnLoopbackIsNamedOnEveryHost() throws IOException {
        List<String> job = List.of("WORLD_SIZE=2", "MASTER_ADDR=node01", "MASTER_PORT=29500");
        for (Running rank : List.of(
                first.start(ON_CPUS, job, "RANK=0", Host.java(Report.class)),
                second.start(ON_CPUS, job, "RANK=1", "CCL4J_BIND_ADDRESS=127.0.0.1", Host.java(Report.class)))) {
            assertThat(rank.await().output())
                    .contains("MismatchException", "rank 1 listens on 127.0.0.1", "CCL4J_BIND_ADDRESS on node02");
        }
    }
}
