package io.ccl4j.integration;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.NativeCallException;
import io.ccl4j.OperationListener;
import io.ccl4j.OperationRecord;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.emulator.CallLog;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A frozen sender, a listener that throws and a free that fails cost one operation at most, and never the device. */
@Execution(CONCURRENT)
class ContainedFailureTest {
    private static final Duration LONG = Duration.ofSeconds(60);
    private static final Duration SHORT = Duration.ofSeconds(4);

    /** Less than the 10 s for which a close waits when it believes that an operation is still running. */
    private static final Duration PROMPTLY = Duration.ofSeconds(8);

    private static final int SIDE = 256;
    private static final int FAILED_FREES = 5;

    @TempDir
    Path folder;

    /**
     * The narrowed view is filled by one copy on the device. The transposed view needs the host, which has to wait for
     * the stream, and that wait must observe the timeout.
     */
    @Test
    void aReceiveIntoATransposedViewTimesOutWhenItsSenderFreezesAfterAgreeing() {
        try (Crew crew = pair(Setup.CUDA, "ncclSend:stall:device=1:call=3")) {
            crew.tellAll(desk -> {
                desk.tensor = desk.group.device().zeros(DType.FLOAT32, SIDE, SIDE);
                // The first transfer loads the classes, which may take longer than the short timeout.
                if (desk.group.rank() == 1) desk.group.send(desk.tensor, 0);
                else desk.group.recv(desk.tensor.transpose(0, 1), 1);
                sumOfOnes(desk.group);
                // The sender keeps the long timeout, so that the receiver cannot be woken by the sender's failure.
                Duration timeout = desk.group.rank() == 0 ? SHORT : LONG;
                desk.subgroup = desk.group.newGroup(Map.of("CCL4J_TIMEOUT", String.valueOf(timeout.toSeconds())));
                try (Tensor wide = desk.group.device().zeros(DType.FLOAT32, SIDE, 2 * SIDE)) {
                    if (desk.group.rank() == 1) desk.subgroup.send(desk.tensor, 0);
                    else desk.subgroup.recv(wide.narrow(1, 0, SIDE), 1);
                }
            });
            crew.rank(1).tell(desk -> desk.subgroup.send(desk.tensor, 0));
            Worker receiver = crew.rank(0);
            Worker.Failure failure = receiver.expectFailure(desk -> desk.subgroup.recv(desk.tensor.transpose(0, 1), 1))
                    .get(LONG.dividedBy(2));

            assertThat(failure.thrown()).isInstanceOf(CclTimeoutException.class);
            assertThat(log().injections()).hasSize(1);
            receiver.tell(desk -> {
                        closePromptly(desk.subgroup);
                        assertThat(desk.group.device().tensor(new int[] {7}).toIntArray())
                                .containsExactly(7);
                    })
                    .get();
            receiver.assertNoViolation();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"CANN_9", "CUDA"})
    void anErrorFromAListenersOnStartIsLoggedAndTheGroupWorks(Setup setup) {
        try (Crew crew = pair(setup, "")) {
            crew.tellAll(desk -> {
                assertThat(sumOfOnes(desk.group)).isEqualTo(2);
                desk.group.addListener(new ThrowingListener());
                for (int i = 0; i < 2; i++) assertThat(sumOfOnes(desk.group)).isEqualTo(2);
                assertThat(desk.group.failure()).isEmpty();
                closePromptly(desk.group);
            });
            crew.finish(crew.ranks());
            for (int rank : crew.ranks()) assertThat(crew.rank(rank).output()).contains(ThrowingListener.MESSAGE);
        }
    }

    private static final class ThrowingListener implements OperationListener {
        static final String MESSAGE = "thrown by the listener";

        @Override
        public void onStart(String operation) {
            throw new AssertionError(MESSAGE);
        }

        @Override
        public void onEnd(OperationRecord record) {}
    }

    /**
     * The tensor is closed during the receive and is too large for the cache, so the receive frees it as it ends. The
     * receiver allocates nothing else until then, so no other free takes the fault.
     */
    @ParameterizedTest
    @CsvSource({"CANN_9, aclrtFree, HcclRecv", "CUDA, cuMemFree_v2, ncclRecv"})
    void aFreeThatFailsAsAnOperationEndsIsThrownOnce(Setup setup, String free, String receive) {
        String faults = IntStream.rangeClosed(1, FAILED_FREES)
                .mapToObj(call -> free + ":fail:device=0:call=" + call)
                .collect(joining(","));
        try (Crew crew = pair(setup, faults)) {
            // The failure races with the group's teardown, so one try proves little.
            for (int i = 0; i < FAILED_FREES; i++) {
                crew.tellAll(desk -> {
                    ProcessGroup group = desk.group.newGroup();
                    if (group.rank() == 0) receiveIntoAClosedTensor(desk.group, group, free);
                    else sendOnceTheReceiverIsReady(desk.group, group);
                    closePromptly(group);
                });
            }
            crew.tellAll(desk -> {
                assertThat(sumOfOnes(desk.group)).isEqualTo(2);
                closePromptly(desk.group);
                assertThat(desk.group.device().allocatedBytes()).isZero();
            });
            crew.finish(crew.ranks());
            assertThat(log().injections()).hasSize(FAILED_FREES);
            assertThat(log().calls(receive))
                    .as("receives made before a free failed")
                    .hasSize(FAILED_FREES);
        }
    }

    private static void receiveIntoAClosedTensor(ProcessGroup world, ProcessGroup group, String free) {
        Work work;
        try (Tensor large = group.device().empty(DType.INT8, 9L << 30)) {
            work = group.async().recv(large.narrow(0, 0, 8), 1);
        }
        meetOnTheHost(world);
        assertThatThrownBy(work::await).isInstanceOfSatisfying(NativeCallException.class, thrown -> {
            assertThat(thrown.function()).isEqualTo(free);
            assertThat(thrown).hasMessageContaining(free).hasNoSuppressedExceptions();
        });
    }

    private static void sendOnceTheReceiverIsReady(ProcessGroup world, ProcessGroup group) {
        meetOnTheHost(world);
        try (Tensor small = group.device().zeros(DType.INT8, 8)) {
            group.send(small, 0);
        } catch (PeerLostException e) {
            // Ranks may disagree on whether an operation succeeded, so the sender may hear of the receiver's failure.
            assertThat(e.ranks()).containsExactly(0);
        }
    }

    /** A barrier would queue on the device behind the pending receive, and making a group does not. */
    private static void meetOnTheHost(ProcessGroup world) {
        world.newGroup().close();
    }

    /** Two processes that have joined a world, on devices 0 and 1. */
    private Crew pair(Setup setup, String faults) {
        Ccl4j launcher = new Ccl4j(folder)
                .on(setup)
                .set("CCL4J_EMULATOR_LOG", folder.resolve("calls"))
                .set("CCL4J_EMULATOR_FAULTS", faults);
        return Crew.joined(launcher, 2, LONG);
    }

    private CallLog log() {
        return CallLog.read(folder.resolve("calls"));
    }

    private static int sumOfOnes(ProcessGroup group) {
        try (Tensor one = group.device().tensor(new int[] {1})) {
            group.allReduce(one);
            return one.toIntArray()[0];
        }
    }

    private static void closePromptly(ProcessGroup group) {
        Device device = group.device();
        long start = System.nanoTime();
        group.close();
        assertThat(Duration.ofNanos(System.nanoTime() - start)).as("close").isLessThan(PROMPTLY);
        assertThat(device.isLost()).as("device lost").isFalse();
    }
}
