package io.ccl4j.junit;

import static java.lang.foreign.MemorySegment.NULL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import io.ccl4j.CclException;
import io.ccl4j.LocalRanks;
import io.ccl4j.Tensor;
import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.LibraryException;
import io.ccl4j.bindings.generated.ascend.acl_h;
import io.ccl4j.bindings.generated.cuda.cuda_h;
import io.ccl4j.emulator.CallLog;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.condition.EnabledIf;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.testkit.engine.EngineTestKit;

/** Runs test classes as a user writes them, and looks at how each of their tests has ended. */
class EmulatedDevicesTest {
    private static final String AS_A_SUBJECT = "io.ccl4j.junit.EmulatedDevicesTest#isSubject";
    private static final int INTERNAL_ERROR = 507000;

    /** Some of these classes are meant to fail, so nothing else may run them. */
    static boolean isSubject(ExtensionContext context) {
        return context.getConfigurationParameter("subject").isPresent();
    }

    /** The message of each test or class that has failed, by its name. */
    private static Map<String, String> failuresOf(Class<?> subject, int tests) {
        var results = EngineTestKit.engine("junit-jupiter")
                .configurationParameter("subject", "yes")
                .selectors(selectClass(subject))
                .execute();
        Map<String, String> failures = new TreeMap<>();
        results.allEvents().failed().stream()
                .forEach(event -> failures.put(
                        event.getTestDescriptor().getDisplayName(),
                        event.getRequiredPayload(TestExecutionResult.class)
                                .getThrowable()
                                .orElseThrow()
                                .toString()));
        assertThat(results.testEvents().started().count()).as("%s", failures).isEqualTo(tests);
        return failures;
    }

    private static int setDevice(int device) {
        int _ = acl_h.aclInit(NULL);
        return acl_h.aclrtSetDevice(device);
    }

    private static void sum(String backend) {
        LocalRanks.run(2, builder -> builder.backend(backend).timeout(Duration.ofMinutes(2)), world -> {
            try (Tensor tensor = world.device().tensor(new int[] {world.rank() + 1}, 1)) {
                world.allReduce(tensor);
                assertThat(tensor.toIntArray()).containsExactly(3);
            }
        });
    }

    @EnabledIf(AS_A_SUBJECT)
    @EmulatedDevices
    static class Violating {
        @Test
        void clean() {
            assertThat(setDevice(0)).isZero();
        }

        @Test
        void onAscend() {
            assertThat(setDevice(99)).isNotZero();
        }

        @Test
        void onCudaAndAnotherThread() {
            assertThat(CompletableFuture.supplyAsync(() -> cuda_h.cuMemFree_v2(8))
                            .join())
                    .isNotZero();
        }

        @Test
        @EmulatedDevices(waive = "aclrtSetDevice:invalid-call")
        void waived(EmulatorSession emulator) {
            assertThat(setDevice(99)).isNotZero();
            assertThat(emulator.log().waived()).singleElement().asString().contains("no device 99");
        }

        @AfterAll
        static void tearDown() {
            assertThat(setDevice(77)).isNotZero();
        }
    }

    @Test
    void aViolationFailsTheTestThatCausedItAndNoOther() {
        Map<String, String> failures = failuresOf(Violating.class, 4);
        assertThat(failures)
                .containsOnlyKeys("onAscend()", "onCudaAndAnotherThread()", "EmulatedDevicesTest$Violating");
        assertThat(failures.get("onAscend()")).contains("1 violation", "no device 99", "[invalid-call]");
        assertThat(failures.get("onCudaAndAnotherThread()")).contains("1 violation", "cuMemFree_v2");
        assertThat(failures.get("EmulatedDevicesTest$Violating")).contains("1 violation", "no device 77");
    }

    @EnabledIf(AS_A_SUBJECT)
    @EmulatedDevices(faults = "aclrtSetDevice:fail:device=1:call=1")
    static class Faulty {
        @BeforeAll
        static void setUpIsSpared() {
            assertThat(setDevice(1)).isZero();
        }

        @RepeatedTest(2)
        @EmulatedDevices(faults = "aclrtSetDevice:fail:device=2:code=5")
        void eachTestCountsAfresh(EmulatorSession emulator) {
            assertThat(new int[] {setDevice(1), setDevice(1), setDevice(2)}).containsExactly(INTERNAL_ERROR, 0, 5);
            assertThat(emulator.log().calls("aclrtSetDevice")).hasSize(3);
            assertThat(emulator.environment())
                    .containsEntry(
                            "CCL4J_EMULATOR_FAULTS",
                            "aclrtSetDevice:fail:device=2:code=5,aclrtSetDevice:fail:device=1:call=1");
        }

        @Test
        void replacingTheFaultsEndsAStall(EmulatorSession emulator) throws InterruptedException {
            emulator.inject("aclrtSetDevice:stall");
            var stalled = CompletableFuture.supplyAsync(() -> setDevice(1));
            while (emulator.log().injections().isEmpty()) Thread.sleep(1);
            assertThat(stalled).isNotDone();
            emulator.inject();
            assertThat(stalled.join()).isZero();
        }

        @Test
        @EmulatedDevices(faults = "aclrtSetDevice:explode")
        void misspelt() {
            throw new AssertionError("it has run");
        }

        @Nested
        class Inner {
            @Test
            void hasTheFaultsOfTheOuterClassOnly() {
                assertThat(new int[] {setDevice(1), setDevice(2)}).containsExactly(INTERNAL_ERROR, 0);
            }
        }
    }

    @Test
    void faultsLastForOneTest() {
        Map<String, String> failures = failuresOf(Faulty.class, 5);
        assertThat(failures).containsOnlyKeys("misspelt()");
        assertThat(failures.get("misspelt()")).contains("'aclrtSetDevice:explode' is not");
    }

    @EnabledIf(AS_A_SUBJECT)
    @TestMethodOrder(MethodOrderer.MethodName.class)
    static class OnTheBackends {
        @ParameterizedTest
        @ValueSource(strings = {"hccl", "nccl"})
        @EmulatedDevices(faults = "?cclAllReduce:fail-task")
        void firstTheDeviceFails(String backend, EmulatorSession emulator) {
            assertThatThrownBy(() -> sum(backend)).isInstanceOf(CclException.class);
            assertThat(emulator.log().injections())
                    .extracting(CallLog.Injection::effect)
                    .contains("fail-task");
        }

        @ParameterizedTest
        @ValueSource(strings = {"hccl", "nccl"})
        @EmulatedDevices
        void thenItWorks(String backend, EmulatorSession emulator) {
            sum(backend);
            assertThat(emulator.log().calls())
                    .filteredOn(call -> call.function().endsWith("cclAllReduce"))
                    .hasSize(2);
        }
    }

    @Tag("slow")
    @Test
    void aFailedDeviceDoesNotOutlastItsTest() {
        assertThat(failuresOf(OnTheBackends.class, 4)).isEmpty();
    }

    @Test
    void aTestWithoutTheAnnotationDoesNotGetTheEmulator() {
        assertThat(failuresOf(Violating.class, 4)).doesNotContainKey("clean()");
        assertThatThrownBy(Cann::load).isInstanceOf(LibraryException.class).hasMessageContaining("@EmulatedDevices");
    }
}
