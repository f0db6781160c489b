package io.ccl4j.internal.config;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.bootstrap.StoreAccess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a rank makes of each launcher's environment. No name here is looked up, and nothing is called. */
class LaunchersTest {
    private static final Map<String, String> SHORTHANDS = Map.of(
            "srun",
            "SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=7 SLURM_NTASKS=64 SLURM_LOCALID=1 SLURM_NODEID=2"
                    + " SLURM_STEP_TASKS_PER_NODE=2(x3),1 SLURM_STEP_NODELIST=node[01-03,07]",
            "sbatch",
            "SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_LOCALID=0 SLURM_NODEID=0",
            "mpirun",
            "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=2",
            "trainer",
            "PET_NNODES=4 PET_NPROC_PER_NODE=auto PET_NODE_RANK=2 PET_MASTER_ADDR=job-0.job PET_MASTER_PORT=29400 JOB_COMPLETION_INDEX=2",
            "mindx",
            "RANK=1 WORLD_SIZE=16 LOCAL_WORLD_SIZE=8 LOCAL_RANK=0,1,2,3,4,5,6,7 MASTER_ADDR=10.96.0.7 MASTER_PORT=2222",
            "volcano",
            "VC_TASK_INDEX=1 VC_WORKER_NUM=2 VC_WORKER_HOSTS=job-worker-0.job,job-worker-1.job",
            "torchrun",
            "RANK=2 WORLD_SIZE=3 LOCAL_RANK=0 MASTER_ADDR=agent MASTER_PORT=1234");

    /** Reads {@code NAME=value} words and shorthands, of which a later one wins. */
    private static Map<String, String> variables(String words) {
        return Stream.of(words.split(" +"))
                .flatMap(word -> Stream.of(SHORTHANDS.getOrDefault(word, word).split(" ")))
                .filter(word -> !word.isEmpty())
                .map(word -> word.split("=", 2))
                .collect(toMap(pair -> pair[0], pair -> pair[1], (_, later) -> later));
    }

    private static Options under(String environment) {
        return Options.ofWorld(Map.of(), variables(environment));
    }

    private static String seat(Options options) {
        return Stream.of("RANK", "WORLD_SIZE", "LOCAL_RANK", "MASTER_ADDR", "MASTER_PORT")
                .map(name -> options.get(name).orElse("-"))
                .collect(joining(" "));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        torchrun                                                             | 2 3 0 agent 1234
        srun                                                                 | 5 7 1 node01 29500
        srun MASTER_ADDR=mine MASTER_PORT=99                                 | 5 7 1 mine 99
        srun WORLD_SIZE=7                                                    | 5 7 1 node01 29500
        srun RANK=5 WORLD_SIZE=7                                             | 5 7 1 node01 29500
        srun RANK= WORLD_SIZE= MASTER_ADDR=                                  | 5 7 1 node01 29500
        srun PMI_RANK=5 PMI_SIZE=7                                           | 5 7 1 node01 29500
        srun SLURM_NODEID=0 SLURM_STEP_TASKS_PER_NODE=7                      | 5 7 1 127.0.0.1 29500
        SLURM_PROCID=1 SLURM_NTASKS=2 MASTER_ADDR=mine                       | 1 2 - mine 29500
        mpirun                                                               | 3 4 1 - 29500
        mpirun OMPI_COMM_WORLD_LOCAL_SIZE=4                                  | 3 4 1 127.0.0.1 29500
        mpirun OMPI_COMM_WORLD_LOCAL_SIZE=4 CCL4J_BIND_ADDRESS=::1           | 3 4 1 ::1 29500
        PMI_RANK=1 PMI_SIZE=2 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=2            | 1 2 1 127.0.0.1 29500
        JOB_COMPLETION_INDEX=2 WORLD_SIZE=4 MASTER_ADDR=train-0.train        | 2 4 - train-0.train 29500
        trainer                                                              | 2 4 - job-0.job 29400
        trainer PET_NNODES=4:4 PET_NPROC_PER_NODE=1 MASTER_PORT=99           | 2 4 - job-0.job 99
        mindx WORLD_SIZE=2 LOCAL_WORLD_SIZE=1 LOCAL_RANK=0                   | 1 2 0 10.96.0.7 2222
        volcano                                                              | 1 2 - job-worker-0.job 29500
        volcano VC_MASTER_HOSTS=job-master-0.job HOSTNAME=job-worker-1       | 2 3 - job-master-0.job 29500
        volcano RANK=2 WORLD_SIZE=3 MASTER_ADDR=mine MASTER_PORT=23456       | 2 3 - mine 23456
        srun SLURM_DISTRIBUTION=arbitrary                                    | 5 7 1 - 29500
        srun SLURM_DISTRIBUTION=arbitrary SLURM_ARBITRARY_NODELIST=n7,n1     | 5 7 1 n7 29500
        RANK_ID=9 RANK_SIZE=16 DEVICE_ID=1 MASTER_ADDR=mine                  | 9 16 1 mine 29500
        RANK_ID=0 RANK_SIZE=2 ASCEND_DEVICE_ID=6                             | 0 2 6 - 29500
        RANK_ID=0 RANK_SIZE=2 ASCEND_DEVICE_ID=6 DEVICE_ID=6                 | 0 2 6 - 29500
        """)
    void eachLauncherGivesRankSizeLocalRankAndMaster(String environment, String expected) {
        assertThat(seat(under(environment))).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        srun torchrun                                  | 2 3 0 agent 1234
        mpirun torchrun RANK_SIZE=8                    | 2 3 0 agent 1234
        JOB_COMPLETION_INDEX=9 torchrun                | 2 3 0 agent 1234
        JOB_COMPLETION_INDEX=9 RANK=0 WORLD_SIZE=2     | 0 2 - - -
        srun mpirun                                    | 3 4 1 - 29500
        JOB_COMPLETION_INDEX=0 mpirun                  | 3 4 1 - 29500
        srun RANK_ID=40 RANK_SIZE=56                   | 40 56 - - 29500
        mpirun RANK_ID=3 RANK_SIZE=4 DEVICE_ID=7       | 3 4 7 - 29500
        srun RANK=40 WORLD_SIZE=56                     | 40 56 - - -
        sbatch RANK=1 WORLD_SIZE=2                     | 1 2 - - -
        sbatch SLURM_JOB_ID=77 PMI_RANK=0 PMI_SIZE=8   | 0 8 - - 29500
        sbatch SLURM_JOB_ID=77 PMI_RANK=1 PMI_SIZE=8   | 1 8 - - 29500
        sbatch SLURM_JOB_ID=77 RANK_ID=0 RANK_SIZE=8   | 0 8 - - 29500
        sbatch mpirun SLURM_JOB_NODELIST=gpu[3-4]      | 3 4 1 gpu3 29500
        trainer mpirun                                 | 3 4 1 - 29500
        trainer torchrun                               | 2 3 0 agent 1234
        mpirun RANK=0 WORLD_SIZE=1 LOCAL_RANK=1        | 0 1 1 - -
        """)
    void theInnermostLauncherCounts(String environment, String expected) {
        assertThat(seat(under(environment))).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        rank=1 world_size=2    | srun SLURM_LOCALID=junk | 1 2 - - -
        world_size=1           | torchrun                | 0 1 0 agent 1234
        world_size=1           | mpirun                  | 0 1 - - -
        master_addr=mine       | srun                    | 5 7 1 mine 29500
        local_rank=4           | srun                    | 5 7 4 node01 29500
        """)
    void optionsComeFirst(String options, String environment, String expected) {
        assertThat(seat(Options.ofWorld(variables(options), variables(environment))))
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        JOB_COMPLETION_INDEX=1                  | JOB_COMPLETION_INDEX=1 is set, but WORLD_SIZE is not
        JOB_COMPLETION_INDEX=4 WORLD_SIZE=4     | JOB_COMPLETION_INDEX must be a whole number from 0 to 3
        mindx                                   | Start the program with "ccl4j run"
        mindx WORLD_SIZE=12                     | WORLD_SIZE must be a multiple of LOCAL_WORLD_SIZE=8
        trainer PET_NPROC_PER_NODE=8            | this pod is meant to run 8 ranks
        trainer PET_NNODES=2:4                  | PET_NNODES must be one number of hosts
        trainer PET_NODE_RANK=4                 | PET_NODE_RANK must be a whole number from 0 to 3
        RANK_ID=1                               | RANK_ID=1 is set, but RANK_SIZE is not
        RANK_SIZE=8                             | RANK_SIZE=8 is set, but RANK_ID is not
        RANK_ID=0 RANK_SIZE=2 DEVICE_ID=0 ASCEND_DEVICE_ID=1 | DEVICE_ID=0 contradicts ASCEND_DEVICE_ID=1
        SLURM_NTASKS=4                          | SLURM_NTASKS=4 is set, but SLURM_PROCID is not; start the ranks with srun
        PMI_RANK=0 PMI_SIZE=many                | PMI_SIZE must be a whole number from 1 up, but is "many"
        srun WORLD_SIZE=64                      | WORLD_SIZE=64 contradicts the launcher, which makes it 7 (SLURM_PROCID=5
        srun LOCAL_RANK=0                       | LOCAL_RANK=0 contradicts the launcher, which makes it 1
        mpirun RANK=0                           | RANK=0 contradicts the launcher, which makes it 3
        mpirun RANK=0 WORLD_SIZE=1              | RANK=0 and WORLD_SIZE=1 contradict the launcher's OMPI_COMM_WORLD_RANK=3
        srun RANK=0 WORLD_SIZE=7                | RANK=0 and WORLD_SIZE=7 contradict the launcher's SLURM_PROCID=5
        mpirun OMPI_COMM_WORLD_LOCAL_RANK=2     | OMPI_COMM_WORLD_LOCAL_RANK must be a whole number from 0 to 1
        srun SLURM_NODEID=3                     | SLURM_LOCALID must be a whole number from 0 to 0
        srun SLURM_NODEID=4                     | SLURM_NODEID must be below 4
        srun SLURM_STEP_TASKS_PER_NODE=2x3      | SLURM_STEP_TASKS_PER_NODE must be a list of counts
        srun SLURM_STEP_NODELIST=node[01-       | SLURM_STEP_NODELIST must be a list of hosts
        """)
    void halfSetOrContradictoryVariablesAreNamed(String environment, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> under(environment))
                .withMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        solo                             | solo
        a.site,b.site                    | a.site
        gpu[7,9-12],cpu[1-2]             | gpu7
        rack[1-2]-node[007-009]-ib,spare | rack1-node007-ib
        """)
    void slurmsMasterIsTheFirstHostOfTheStep(String list, String host) {
        assertThat(under("srun SLURM_STEP_NODELIST=" + list).get("MASTER_ADDR")).hasValue(host);
    }

    @ParameterizedTest
    @CsvSource({
        "'', true",
        "master_port=1234, true",
        "master_port=4321, false",
        "master_port=4321 ccl4j_external_store=1, true"
    })
    void torchrunHostsTheStoreOnItsOwnPortAlone(String options, boolean hosted) {
        Options settings = Options.ofWorld(variables(options), variables("torchrun TORCHELASTIC_USE_AGENT_STORE=True"));
        assertThat(StoreAccess.isExternal(settings)).isEqualTo(hosted);
    }

    @Test
    void aRankTablesPortFollowsFromItsNumbersAlone(@TempDir Path folder) throws IOException {
        String table = "{\"version\":\"1.0\",\"device_id\":\"12\",\"rank_id\":\"0\"}";
        Path file = folder.resolve("table.json");
        String port = portOf(Files.writeString(file, table));

        assertThat(portOf(Files.writeString(file, table, UTF_16))).isEqualTo(port);
        assertThat(portOf(Files.writeString(file, "{ \"rank_id\": 0, \"device_id\": 12, \"version\": 1 }\r\n")))
                .isEqualTo(port);
        assertThat(portOf(Files.writeString(file, table.replace("12", "4")))).isNotEqualTo(port);
    }

    @Test
    void aTableThatIsNotReadyIsWaitedForAndGivesThePortOfTheWholeOne(@TempDir Path folder) throws IOException {
        String table = "{\"status\":\"completed\",\"server_list\":[{\"device_id\":\"12\"}]}";
        Path file = Files.writeString(folder.resolve("table.json"), "{ \"status\": \"initializing\" }", UTF_16);
        String script = "RANK_ID=0 RANK_SIZE=2 RANK_TABLE_FILE=" + file;
        var port = CompletableFuture.supplyAsync(() -> portOf(file), Thread::startVirtualThread);
        assertThatThrownBy(() -> under(script + " CCL4J_TIMEOUT=0.3"))
                .isInstanceOf(CclTimeoutException.class)
                .hasMessageContainingAll(file.toString(), "is still \"initializing\"");
        assertThat(port).isNotDone();

        Files.move(Files.writeString(folder.resolve("next"), table), file, ATOMIC_MOVE);
        assertThat(port.join()).isEqualTo(portOf(file));
        assertThat(under(script + " RANK_TABLE_FILE=off").get("RANK_TABLE_FILE"))
                .isEmpty();
    }

    @Test
    void tasksThatArePlacedByHandHaveTheirMasterInTheHostFile(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("hosts"), "# ranks\r\n\r\nnode07*2\r\nnode01\r\n");
        assertThat(under("srun SLURM_DISTRIBUTION=arbitrary SLURM_HOSTFILE=" + file)
                        .get("MASTER_ADDR"))
                .hasValue("node07");
    }

    private static String portOf(Path table) {
        return under("RANK_ID=0 RANK_SIZE=2 RANK_TABLE_FILE=" + table)
                .get("MASTER_PORT")
                .orElseThrow();
    }

    @Test
    void jobsThatShareAHostGetPortsOfTheirOwn() {
        assertThat(Stream.of(
                                "srun SLURM_JOB_ID=4711 SLURM_STEP_ID=0",
                                "srun SLURM_JOB_ID=4711 SLURM_STEP_ID=1",
                                "srun SLURM_JOB_ID=4712 SLURM_STEP_ID=0",
                                "mpirun PMIX_NAMESPACE=prterun-host-100@1",
                                "mpirun PMIX_NAMESPACE=prterun-host-101@1")
                        .map(job -> under(job).number("MASTER_PORT", 20_000, 28_999)))
                .doesNotHaveDuplicates();
        assertThat(under("srun SLURM_JOB_ID=4711 SLURM_PROCID=0").get("MASTER_PORT"))
                .isEqualTo(under("srun SLURM_JOB_ID=4711").get("MASTER_PORT"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        mpirun                                | MASTER_ADDR is not set. On every rank, set it to the address of rank 0's host
        RANK=1 WORLD_SIZE=2 MASTER_ADDR=::1   | MASTER_PORT is not set
        mpirun MASTER_ADDR=127.0.0.1:29500    | MASTER_ADDR must be one host name or IP address, with no port
        mpirun MASTER_ADDR=[::1]:29500        | MASTER_ADDR must be one host name
        mpirun MASTER_ADDR=tcp://localhost:1  | MASTER_ADDR must be one host name
        mpirun MASTER_ADDR=127.0.0.1,::1      | MASTER_ADDR must be one host name
        """)
    void aMasterThatIsMissingOrMalformedIsAskedFor(String environment, String message) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> StoreAccess.ofMaster(under(environment), 1, Optional.empty()))
                .withMessageContaining(message);
    }
}
