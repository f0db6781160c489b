package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.DType;
import io.ccl4j.LocalRanks;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.emulator.CallLog;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** How a process that has used CANN ends. */
@Tag("slow")
@Execution(CONCURRENT)
class AscendExitTest {
    private static final Path LOG = Path.of("calls");

    @TempDir
    Path folder;

    private Ccl4j on(Setup setup) {
        return new Ccl4j(folder).on(setup).set("CCL4J_EMULATOR_LOG", folder.resolve(LOG));
    }

    private CallLog log() {
        CallLog log = CallLog.read(folder.resolve(LOG));
        assertThat(log.violations()).isEmpty();
        return log;
    }

    private static void await(BooleanSupplier condition) {
        while (!condition.getAsBoolean())
            LockSupport.parkNanos(Duration.ofMillis(5).toNanos());
    }

    /** The hook does its work only after ccl4j's own hook has ended, which is the worst order. Nothing is closed. */
    static final class CommunicatesInAHook {
        public static void main(String[] arguments) {
            ProcessGroup world = ProcessGroup.init();
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                await(() -> isRunning("ccl4j-exit") && !isRunning("ccl4j-exit-hook"));
                Tensor tensor = world.device().tensor(new int[] {world.rank() + 1});
                world.allReduce(tensor);
                IO.println("sum " + tensor.toIntArray()[0]);
            }));
            if (world.rank() == 1) System.exit(0);
        }

        private static boolean isRunning(String name) {
            return Thread.getAllStackTraces().keySet().stream()
                    .anyMatch(thread -> thread.getName().equals(name));
        }
    }

    @Test
    void aShutdownHookCanCommunicateAndCannIsFinalisedAfterIt() {
        Ccl4j.Ended ended = on(Setup.CANN_9).run(2, CommunicatesInAHook.class).succeeded();
        assertThat(List.of(0, 1)).allMatch(rank -> ended.linesOf(rank).contains("sum 3"));
        assertThat(VendorCalls.functions(log()))
                .containsSubsequence("HcclAllReduce", "HcclCommDestroy", "aclrtResetDevice", "aclFinalizeReference");
        assertThat(log().calls("aclFinalizeReference")).hasSize(2);
    }

    static final class ExitsWhileThreadsWork {
        public static void main(String[] arguments) {
            ProcessGroup world = ProcessGroup.builder().size(1).init();
            Tensor tensor = world.device().zeros(DType.INT32, 4);
            Thread.ofPlatform().start(() -> {
                while (true) tensor.toIntArray();
            });
            System.exit(3);
        }
    }

    @Test
    void noThreadCallsCannOnceItIsFinalised() {
        assertThat(on(Setup.CANN_8_2).start(ExitsWhileThreadsWork.class).await().status())
                .isEqualTo(3);
        assertThat(VendorCalls.functions(log())).contains("aclrtMalloc");
    }

    @Test
    void theShutdownCanBeTurnedOff() {
        Ccl4j ccl4j = on(Setup.CANN_8_2).set("CCL4J_FINALIZE", "off");
        assertThat(ccl4j.start(ExitsWhileThreadsWork.class).await().status()).isEqualTo(3);
        assertThat(VendorCalls.functions(log())).doesNotContain("aclrtResetDevice", "aclFinalize");
    }

    static final class GivesAnEngineAnAddress {
        public static void main(String[] arguments) {
            ProcessGroup world = ProcessGroup.builder().size(1).init();
            IO.println(world.device().zeros(DType.INT32, 4).address());
        }
    }

    @Test
    void anEngineThatHasStartedLaterKeepsCann() {
        on(Setup.CANN_8_2).start(GivesAnEngineAnAddress.class).await().succeeded();

        assertThat(VendorCalls.functions(log())).contains("aclInit").doesNotContain("aclrtResetDevice", "aclFinalize");
    }

    /** Rank 1 never gets into its init, so HCCL's destructors would wait for it for two hours. */
    static final class ExitsDuringInit {
        public static void main(String[] arguments) {
            Thread.ofPlatform()
                    .start(() -> LocalRanks.run(
                            2, world -> world.allReduce(world.device().zeros(DType.INT32, 1))));
            await(() -> LOG.toFile().exists() && !CallLog.read(LOG).injections().isEmpty());
            System.exit(7);
        }
    }

    @Test
    void aRootThatWaitsForAPeerDoesNotHoldUpTheExit() {
        Ccl4j ccl4j = on(Setup.CANN_9)
                .set("CCL4J_TIMEOUT", 7200)
                .set("CCL4J_EMULATOR_FAULTS", "HcclCommInit*:stall:device=1");
        assertThat(ccl4j.start(ExitsDuringInit.class).await().status()).isEqualTo(7);
        assertThat(VendorCalls.functions(log())).contains("HcclGetRootInfo").doesNotContain("aclFinalizeReference");
    }
}
