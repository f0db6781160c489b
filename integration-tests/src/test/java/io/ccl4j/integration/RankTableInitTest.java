package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** HCCL makes the world's communicator from RANK_TABLE_FILE. */
@Tag("slow")
@Execution(CONCURRENT)
class RankTableInitTest {
    @TempDir
    Path folder;

    static final class WithTable {
        public static void main(String[] arguments) {
            for (String size : new String[] {"", "32"}) {
                try (ProcessGroup world =
                        ProcessGroup.builder().option("HCCL_BUFFSIZE", size).init()) {
                    assertThat(world.device()).hasToString(world.rank() == 0 ? "npu:5" : "npu:2");
                    Tensor tensor = world.device().tensor(new int[] {world.rank() + 1});
                    world.allReduce(tensor);
                    world.newGroup().allReduce(tensor);
                    assertThat(tensor.toIntArray()).containsExactly(6);
                }
            }
            assertThatIllegalArgumentException()
                    .isThrownBy(ProcessGroup.builder().size(3)::init)
                    .withMessageContainingAll("RANK_TABLE_FILE", "server_list", "WORLD_SIZE is 3");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"CANN_8_2", "CANN_9"})
    void theWorldMeetsThroughATableAsWindowsSavesIt(Setup setup) throws IOException {
        String table = """
                \uFEFF{"status": "completed", "version": "%s", "server_count": 1,\r
                 "server_list": [{"server_id": "%s",\r
                   "device": [{"device_id": 5, "rank_id": 0}, {"device_id": "2", "rank_id": "1"}]}]}\r
                """.formatted(setup == Setup.CANN_9 ? "1.2" : "1.0", UUID.randomUUID());
        Path file = Files.writeString(folder.resolve("ranks.json"), table);
        Path calls = folder.resolve("calls");
        new Ccl4j(folder)
                .on(setup)
                .set("CCL4J_EMULATOR_LOG", calls)
                .set("RANK_TABLE_FILE", file)
                .run(2, WithTable.class)
                .succeeded();
        CallLog log = CallLog.read(calls);
        assertThat(log.calls("HcclCommInitClusterInfo")).hasSize(2);
        assertThat(log.calls("HcclCommInitClusterInfoConfig"))
                .hasSize(2)
                .allMatch(call -> call.arguments().get("bufferSize").equals("32"));
        assertThat(log.calls("HcclGetRootInfo")).as("one for each subgroup").hasSize(2);
    }
}
