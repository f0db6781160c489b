package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import io.ccl4j.format.Format;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Allocating on a device is slow, and freeing waits for all its streams. A loop that is warm must do neither. */
@Execution(CONCURRENT)
@Tag("slow")
class SteadyLoopTest {
    private static final int WARM_UP = 3;
    private static final int STEPS = 10;
    private static final Pattern MAKES_OR_ENDS = Pattern.compile(
            "aclrt(Malloc|Free|Create|Destroy).*|cuMem(Alloc|HostAlloc|Free).*|cu(Event|Stream)(Create|Destroy).*|.cclCommInit.*");

    static final class Loop {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.init()) {
                for (int i = 0; i < WARM_UP; i++) step(world);
                List<String> warmUp = ownCalls();
                for (int i = 0; i < STEPS; i++) step(world);
                List<String> steady = ownCalls().stream().skip(warmUp.size()).toList();

                assertThat(warmUp).anyMatch(MAKES_OR_ENDS.asMatchPredicate());
                assertThat(steady)
                        .filteredOn(name -> name.endsWith("AllReduce"))
                        .hasSizeGreaterThanOrEqualTo(STEPS);
                assertThat(steady).noneMatch(MAKES_OR_ENDS.asMatchPredicate());
            }
        }

        private static void step(ProcessGroup world) {
            Device device = world.device();
            int peer = 1 - world.rank();
            try (Tensor whole = device.zeros(DType.FLOAT32, 2, 32);
                    Tensor part = device.zeros(DType.FLOAT32, 32);
                    Tensor other = device.empty(DType.FLOAT32, 2, 32);
                    Tensor blocked = whole.toFormat(Format.FRACTAL_NZ)) {
                world.allReduce(whole);
                world.async().allReduce(whole, ReduceOp.AVG).await();
                world.allReduce(whole.transpose(0, 1));
                world.broadcast(blocked, 0);
                world.reduce(whole, 1);
                world.allGather(whole, part);
                world.reduceScatter(part, whole);
                world.gather(whole, part, 0);
                world.scatter(part, whole, 1);
                world.allToAll(other, whole);
                if (peer == 1) world.send(part, peer);
                else world.recv(part, peer);
                world.batch().send(whole, peer).recv(other, peer).submit().await();
                world.barrier();
            }
        }

        private static List<String> ownCalls() {
            return CallLog.read(Path.of(System.getenv("CCL4J_EMULATOR_LOG"))).calls().stream()
                    .filter(call -> call.pid() == ProcessHandle.current().pid())
                    .map(CallLog.Call::function)
                    .toList();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"hccl", "nccl"})
    void makesNoAllocationEventOrStream(String backend, @TempDir Path folder) {
        new Ccl4j(folder)
                .set("CCL4J_BACKEND", backend)
                .set("CCL4J_EMULATE", 1)
                .set("CCL4J_EMULATOR_LOG", folder.resolve("calls"))
                .run(2, Loop.class)
                .succeeded();
    }
}
