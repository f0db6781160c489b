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
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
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
                    .withMessageContainingAll("RANK_TABLE_FILE has 2 ranks", "WORLD_SIZE is 3", "RANK_TABLE_FILE=off");
        }
    }

    /** Makes one world for each of the tables, and a last one for which the table is turned off. */
    static final class WithEachTable {
        public static void main(String[] tables) {
            for (String table : tables) {
                ProcessGroup.Builder builder = ProcessGroup.builder();
                if (!table.equals("inherited")) builder.option("RANK_TABLE_FILE", table);
                try (ProcessGroup world = builder.init();
                        Tensor sum = world.device().tensor(new int[] {world.rank() + 1})) {
                    world.allReduce(sum);
                    IO.println(table + " " + world.device() + " " + sum.toIntArray()[0]);
                }
            }
        }
    }

    @Test
    void everyFormOfTablePlacesTheRanksAlsoOneThatIsNotReadyAtFirst() throws IOException {
        Path pods = Files.writeString(folder.resolve("pods.json"), "{\"status\":\"initializing\"}");
        Files.writeString(folder.resolve("nodes.json"), """
                {"status": "completed", "version": "1.1", "collective_id": "job", "node_list": [{"node_addr": "127.0.0.1",
                  "ranks": [{"rank_id": "0", "device_id": "6"}, {"rank_id": "1", "device_id": "7"}]}]}
                """);
        Files.writeString(folder.resolve("ranks.json"), """
                {"status": "completed", "version": "2.0", "rank_count": 2, "rank_list": [
                  {"rank_id": 0, "local_id": 4, "device_id": 4, "level_list": [{"net_layer": 0}]},
                  {"rank_id": 1, "local_id": 5, "device_id": 5, "level_list": [{"net_layer": 0}]}]}
                """);
        List<String> program = List.of(WithEachTable.class.getName(), "inherited", "nodes.json", "ranks.json", "off");
        try (Ccl4j.Running job =
                new Ccl4j(folder).on(Setup.CANN_9).set("RANK_TABLE_FILE", pods).launch("run", 2, program)) {
            for (String rank : List.of("[0] ", "[1] "))
                Host.awaitOutput(job, rank + "INFO: Waiting for RANK_TABLE_FILE");
            Files.writeString(pods, """
                    {"status": "completed", "group_count": "1", "group_list": [{"group_name": "world", "instance_count": "2",
                      "device_count": "2", "instance_list": [
                        {"pod_name": "a", "server_id": "%1$s", "devices": [{"device_id": "3", "device_ip": "127.0.2.1"}]},
                        {"pod_name": "b", "server_id": "%1$s", "devices": [{"device_id": "2", "device_ip": "127.0.2.2"}]}]}]}
                    """.formatted(UUID.randomUUID()));
            Ccl4j.Ended ended = job.await().succeeded();
            assertThat(ended.linesOf(0))
                    .contains("inherited npu:2 3", "nodes.json npu:6 3", "ranks.json npu:4 3", "off npu:0 3");
            assertThat(ended.linesOf(1))
                    .contains("inherited npu:3 3", "nodes.json npu:7 3", "ranks.json npu:5 3", "off npu:1 3");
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
