package io.ccl4j.integration;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** The devices and the vendor's settings that the ranks of a grown group get. */
@Tag("slow")
@Execution(CONCURRENT)
class GrowingDevicesTest {
    @TempDir
    private Path folder;

    private static Store storeOfLauncher() {
        return Store.connect(System.getenv("MASTER_ADDR"), Integer.parseInt(System.getenv("MASTER_PORT")));
    }

    private static void report(ProcessGroup group) {
        try (Tensor count = group.device().tensor(new int[] {1})) {
            group.allReduce(count);
            IO.println("one of " + count.toIntArray()[0] + " on " + group.device());
        }
    }

    /** Each process has the local rank 0, as it has if it is started by itself. */
    static final class SameLocalRank {
        public static void main(String[] arguments) throws Throwable {
            try (Store store = storeOfLauncher()) {
                ProcessGroup.Builder builder =
                        ProcessGroup.builder().option("LOCAL_RANK", 0).store(store);
                boolean isFirst = System.getenv("RANK").equals("0");
                try (ProcessGroup alone = isFirst ? builder.size(1).init() : null;
                        ProcessGroup grown = alone != null ? alone.grow(store, 1) : builder.join()) {
                    report(grown);
                    IO.println("HCCL waits " + nativeVariable("HCCL_CONNECT_TIMEOUT"));
                }
            }
        }

        private static String nativeVariable(String name) throws Throwable {
            Linker linker = Linker.nativeLinker();
            try (Arena arena = Arena.ofConfined()) {
                var value = (MemorySegment) linker.downcallHandle(
                                linker.defaultLookup().findOrThrow("getenv"), FunctionDescriptor.of(ADDRESS, ADDRESS))
                        .invokeExact(arena.allocateFrom(name));
                return value.address() == 0
                        ? "unset"
                        : value.reinterpret(Long.MAX_VALUE).getString(0);
            }
        }
    }

    @Test
    void aNewcomerGetsAFreeDeviceAndTheVariablesThatAMemberHas() {
        Ccl4j.Ended job = new Ccl4j(folder)
                .on(Setup.CANN_9)
                .set("CCL4J_TIMEOUT", 150)
                .run(2, SameLocalRank.class)
                .succeeded();
        assertThat(job.linesOf(0)).endsWith("one of 2 on npu:0", "HCCL waits 150");
        assertThat(job.linesOf(1)).endsWith("one of 2 on npu:1", "HCCL waits 150");
    }

    /** The ranks with the first device of each vendor leave, and come back as newcomers. */
    static final class Rejoin {
        public static void main(String[] arguments) {
            try (Store store = storeOfLauncher();
                    ProcessGroup world = ProcessGroup.init();
                    ProcessGroup grown = world.rank() == 2
                            ? world.newGroup(2).grow(store, 2)
                            : ProcessGroup.builder().store(store).join()) {
                report(grown);
            }
        }
    }

    @Test
    void onAHostWithSeveralBackendsTheMembersKeepTheirDevices() {
        Ccl4j.Ended job = new Ccl4j(folder)
                .launch("run", 3, List.of("--emulate", "--backend", "hccl,nccl,hccl", Rejoin.class.getName()))
                .await()
                .succeeded();
        assertThat(job.linesOf(0)).endsWith("one of 3 on npu:0");
        assertThat(job.linesOf(1)).endsWith("one of 3 on cuda:0");
        assertThat(job.linesOf(2)).endsWith("one of 3 on npu:1");
    }
}
