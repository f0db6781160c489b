package io.ccl4j.cli;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

/** Where a host stands by its options and its operator's variables. No name here is looked up, and nothing is called. */
class HostOptionsTest {
    private static final Map<String, String> SHORTHANDS = Map.of(
            "trainer",
                    "PET_NNODES=4 PET_NPROC_PER_NODE=auto PET_NODE_RANK=2 PET_MASTER_ADDR=job-0.job PET_MASTER_PORT=29400",
            "pytorchjob",
                    "PET_NNODES=2 PET_NPROC_PER_NODE=8 PET_NODE_RANK=1 RANK=1 WORLD_SIZE=16 MASTER_ADDR=job-master-0 MASTER_PORT=23456",
            "mindx",
                    "RANK=1 WORLD_SIZE=12 LOCAL_WORLD_SIZE=4 LOCAL_RANK=0,1,2,3 MASTER_ADDR=10.96.0.7 MASTER_PORT=2222",
            "usual", "RANK=1 WORLD_SIZE=3 MASTER_ADDR=job-master-0.job MASTER_PORT=23456",
            "volcano", "VC_TASK_INDEX=1 VC_WORKER_NUM=2 VC_WORKER_HOSTS=job-worker-0.job,job-worker-1.job");

    private static String place(@Nullable String options, @Nullable String variables) {
        Map<String, String> environment = words(variables)
                .flatMap(word -> words(SHORTHANDS.getOrDefault(word, word)))
                .map(word -> word.split("=", 2))
                .collect(toMap(pair -> pair[0], pair -> pair[1], (_, later) -> later));
        return CommandLine.populateCommand(new HostOptions(), words(options).toArray(String[]::new))
                .place(environment)
                .map(place -> "%d of %d at %s %d, ranks %s"
                        .formatted(
                                place.node(),
                                place.nodes(),
                                place.master(),
                                place.port(),
                                HostOptions.ranksEach(environment).orElse("-")))
                .orElse("alone");
    }

    private static Stream<String> words(@Nullable String text) {
        return text == null ? Stream.empty() : Stream.of(text.split(" +"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                                                      |                                   | alone
        --nnodes 2 --node-rank 1 --master a:7         |                                   | 1 of 2 at a 7, ranks -
        --nnodes 2 --node-rank 1 --master [fd00::1]:7 |                                   | 1 of 2 at [fd00::1] 7, ranks -
        --nnodes 2 --node-rank 1 --master fd00::1     |                                   | 1 of 2 at fd00::1 29500, ranks -
        --nnodes 2                                    | SLURM_NODEID=1 MASTER_ADDR=a      | 1 of 2 at a 29500, ranks -
                                                      | trainer                           | 2 of 4 at job-0.job 29400, ranks auto
        --master a                                    | trainer                           | 2 of 4 at a 29400, ranks auto
        --nnodes 1                                    | trainer PET_NNODES=1:4            | alone
                                                      | trainer CCL4J_EXTERNAL_STORE=1    | alone
                                                      | pytorchjob                        | 1 of 2 at job-master-0 23456, ranks 8
                                                      | mindx                             | 1 of 3 at 10.96.0.7 2222, ranks 4
                                                      | usual KUBERNETES_SERVICE_HOST=api | 1 of 3 at job-master-0.job 23456, ranks -
                                                      | usual                             | alone
                                                      | volcano                           | 1 of 2 at job-worker-0.job 29500, ranks -
        """)
    void optionsComeBeforeTheOperatorsVariables(@Nullable String options, @Nullable String variables, String expected) {
        assertThat(place(options, variables)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        --nnodes 0                                  |                        | --nnodes must be from 1 to 65536
        --nnodes 2 --master a:1                     |                        | (--nnodes 2) needs --node-rank R
        --nnodes 2 --node-rank 0                    |                        | needs --master HOST:PORT
        --node-rank 1                               |                        | need --nnodes
        --nnodes 2 --node-rank 2 --master a:1       |                        | --node-rank must be from 0 to 1, not 2
        --nnodes 2 --node-rank 0 --master a:65536   |                        | --master must be HOST:PORT
        --nnodes 2 --node-rank 0 --master tcp://a:1 |                        | --master must be HOST:PORT
                                                    | PET_NNODES=2           | (PET_NNODES=2) needs --node-rank R
                                                    | trainer PET_NNODES=1:4 | PET_NNODES must be one number of hosts
                                                    | mindx RANK=3           | RANK must be a whole number from 0 to 2
        """)
    void whatIsMissingOrWrongIsNamed(@Nullable String options, @Nullable String variables, String message) {
        assertThatThrownBy(() -> place(options, variables))
                .isInstanceOf(UsageException.class)
                .hasMessageContaining(message);
    }
}
