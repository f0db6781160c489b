package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.Batch;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which communicators the vendor makes for a batch with many peers. */
@Tag("slow")
@Execution(CONCURRENT)
class BatchCommunicatorSizesTest {
    @TempDir
    Path folder;

    /** Its arguments are whether an allReduce comes first, and how many ranks then exchange with each other. */
    static final class Exchange {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.init()) {
                if (Boolean.parseBoolean(arguments[0]))
                    world.allReduce(world.device().tensor(new int[] {1}));
                int count = Integer.parseInt(arguments[1]);
                Tensor own = world.device().tensor(new int[] {world.rank()});
                Tensor all = world.device().zeros(DType.INT32, count);
                world.barrier();
                if (world.rank() < count) {
                    Batch batch = world.batch();
                    for (int peer = 0; peer < count; peer++)
                        batch.send(own, peer).recv(all.narrow(0, peer, 1), peer);
                    batch.submit().await();
                    assertThat(all.toIntArray())
                            .containsExactly(IntStream.range(0, count).toArray());
                }
                world.barrier();
            }
        }
    }

    /** Rank 0 sends to ranks 3 and 4, and rank 1 to ranks 2 and 4. Rank 3 closes nothing. */
    static final class TwoHubs {
        public static void main(String[] arguments) {
            ProcessGroup world = ProcessGroup.init();
            int rank = world.rank();
            Tensor value = world.device().tensor(new int[] {rank});
            world.barrier();
            if (rank < 2) {
                world.batch().send(value, 3 - rank).send(value, 4).submit().await();
            } else {
                if (rank == 4) world.recv(value, 0);
                world.recv(value, rank == 3 ? 0 : 1);
                assertThat(value.toIntArray()).containsExactly(rank == 3 ? 0 : 1);
            }
            if (rank != 3) world.close();
        }
    }

    @Test
    void aRankThatExitsAfterItsMessageDoesNotFailOneThatIsSlowAfterTheJoin() {
        new Ccl4j(folder)
                .on(Setup.CUDA)
                .set("CCL4J_EMULATOR_FAULTS", "cuEventRecord:stall:ms=1500:device=2")
                .run(5, TwoHubs.class)
                .succeeded();
    }

    @ParameterizedTest
    @CsvSource({
        "CUDA, false, 4, 4",
        "CUDA, false, 3, 2 2 2",
        "CUDA, true, 3, 4",
        "CANN_9, false, 3, 2 2 2",
        "CANN_9, true, 3, 4",
        "CANN_8_2, true, 3, 4"
    })
    void communicatorsHaveTheseSizes(Setup setup, String afterAllReduce, String exchanging, String sizes) {
        Path log = folder.resolve("calls");

        new Ccl4j(folder)
                .on(setup)
                .set("CCL4J_EMULATOR_LOG", log)
                .run(4, Exchange.class, afterAllReduce, exchanging)
                .succeeded();

        assertThat(VendorCalls.communicators(CallLog.read(log)))
                .map(communicator -> communicator.split(" ", 2)[0])
                .containsExactly(sizes.split(" ", -1));
    }
}
