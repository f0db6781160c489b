package io.ccl4j.integration;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.emulator.CallLog.Call;
import io.ccl4j.emulator.CallLog.Resource;
import io.ccl4j.integration.FaultTrials.Fault;
import io.ccl4j.integration.FaultTrials.Outcome;
import io.ccl4j.integration.FaultTrials.Trial;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each vendor call of a whole workload fails or stalls in turn. A clean run's log says which calls there are. */
class VendorFaultTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(20);
    private static final Duration STALL_TIMEOUT = Duration.ofSeconds(6);
    private static final Duration CLOSE_LIMIT = Duration.ofSeconds(25);

    /** How often these are called depends on timing. */
    private static final Set<String> POLLS =
            Set.of("aclrtQueryEventStatus", "aclrtSetCurrentContext", "aclrtSynchronizeStreamWithTimeout");

    /** These have no way to report a failure: their answer is then that of an unknown chip or an old library. */
    private static final Set<String> QUESTIONS = Set.of("aclrtGetSocName", "HcclGetCommConfigCapability");

    private static final Map<Setup, Trial> CLEAN = new EnumMap<>(Setup.class);

    @TempDir
    Path folder;

    @Test
    void theFirstCallOfEachFunctionFails() throws IOException {
        checkFailures(Setup.CANN_9, faults(Setup.CANN_9, ".*", "fail", _ -> IntStream.of(1)));
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"CANN_8_2", "CANN_9"})
    void everyCallFails(Setup setup) throws IOException {
        List<Fault> faults = faults(setup, ".*", "fail", calls -> IntStream.rangeClosed(1, calls));
        faults.removeIf(fault -> POLLS.contains(fault.function()) && fault.call() > 8 && fault.call() % 16 != 0);
        checkFailures(setup, faults);
    }

    @Tag("slow")
    @Test
    void everyCallThatConcernsNoDeviceFails() throws IOException {
        List<Trial> trials = new ArrayList<>();
        for (String function : counts(clean(Setup.CANN_9), -1).keySet()) {
            trials.addAll(FaultTrials.run(folder, Setup.CANN_9, TIMEOUT, List.of(new Fault(function, "fail", 0))));
        }
        checkEach(trials, trial -> {
            assertThat(trial.hasStruck()).isTrue();
            for (Outcome outcome : List.of(trial.victim(), trial.peer())) {
                if (QUESTIONS.contains(trial.fault().function()))
                    assertThat(outcome.thrown()).isNull();
                else assertNamesTheCall(outcome.thrown(), trial.fault().function(), trial.code());
            }
        });
    }

    @Tag("slow")
    @Test
    void runningOutOfMemorySaysSoAndLosesNothing() throws IOException {
        List<Fault> faults = faults(Setup.CANN_9, "aclrtMalloc", "oom", calls -> IntStream.rangeClosed(1, calls));
        checkEach(FaultTrials.run(folder, Setup.CANN_9, TIMEOUT, faults), trial -> {
            if (!trial.hasStruck()) return;
            assertNamesTheCall(trial.victim().thrown(), "aclrtMalloc", 207001);
            assertThat(trial.victim().thrown()).hasMessageContaining("out of device memory");
            assertThat(trial.peer().thrown()).isInstanceOf(CclException.class);
            assertThat(trial.victim().lost()).isFalse();
            assertNothingLeaked(trial);
        });
    }

    @Tag("slow")
    @Test
    void aTaskThatFailsOnTheDeviceIsReportedWithTheVendorsText() throws IOException {
        String queued = "Hccl(?!Comm|Get).*|aclnn(?!.*WorkspaceSize).*|aclrtRecordEvent";
        List<Fault> faults = faults(Setup.CANN_9, queued, "fail-task", calls -> IntStream.of(1, calls));
        checkEach(FaultTrials.run(folder, Setup.CANN_9, TIMEOUT, faults), trial -> {
            assertThat(trial.victim().thrown()).isInstanceOfSatisfying(NativeCallException.class, thrown -> {
                assertThat(thrown.code()).isEqualTo(507049);
                assertThat(thrown.detail()).contains(trial.fault().function() + ": injected fault");
            });
            assertThat(trial.peer().thrown()).isInstanceOf(CclException.class);
            assertNothingLeaked(trial);
        });
    }

    @Test
    void aStalledCallOrTaskTimesOutAndLosesTheDevice() throws IOException {
        checkStalls(Setup.CANN_9, "HcclCommInitRootInfo|HcclCommDestroy|HcclAllReduce");
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"CANN_8_2", "CANN_9"})
    void eachCallOfHcclStalls(Setup setup) throws IOException {
        checkStalls(setup, "Hccl.*");
    }

    private void checkStalls(Setup setup, String functions) throws IOException {
        List<Fault> faults = faults(setup, functions, "stall", _ -> IntStream.of(1));
        faults.addAll(faults(setup, "(?!HcclComm|HcclGet)(" + functions + ")", "stall-task", IntStream::of));
        checkEach(FaultTrials.run(folder, setup, STALL_TIMEOUT, faults), trial -> {
            assertThat(trial.hasStruck()).isTrue();
            assertThat(trial.victim().lost()).isTrue();
            if (isGivingBack(trial.fault())) return;
            assertThat(trial.victim().thrown()).isInstanceOf(CclException.class).hasMessageContaining("timed out");
            assertThat(trial.peer().thrown()).isInstanceOf(CclException.class);
        });
    }

    private void checkFailures(Setup setup, List<Fault> faults) throws IOException {
        List<Trial> trials = FaultTrials.run(folder, setup, TIMEOUT, faults);
        checkEach(trials, trial -> {
            String function = trial.fault().function();
            if (!trial.hasStruck()) {
                assertThat(trial.fault().call())
                        .as("a later call, which this run did not need")
                        .isGreaterThan(1);
                assertThat(trial.victim().thrown()).isNull();
            } else if (trial.victim().thrown() == null) {
                assertThat(isGivingBack(trial.fault()) || struckAfterTheWork(trial))
                        .as("only a failure to give something back may go unthrown")
                        .isTrue();
                assertThat(trial.output()).contains(function + " failed with code " + trial.code());
            } else {
                boolean returnsHandle = function.startsWith("aclCreate");
                assertNamesTheCall(trial.victim().thrown(), function, returnsHandle ? -1 : trial.code());
                if (!struckAfterTheWork(trial))
                    assertThat(trial.peer().thrown()).isInstanceOf(CclException.class);
            }
            assertNothingLeaked(trial);
        });
        System.out.printf(
                "%s: %d calls failed in turn, and %d of them lost the device%n",
                setup,
                trials.stream().filter(Trial::hasStruck).count(),
                trials.stream().filter(trial -> trial.victim().lost()).count());
    }

    private static void checkEach(List<Trial> trials, Consumer<Trial> check) {
        assertThat(trials).isNotEmpty();
        Assertions.assertAll(trials.stream().map(trial -> () -> {
            try {
                assertThat(trial.victim().closing()).isLessThan(CLOSE_LIMIT);
                assertThat(trial.peer().closing()).isLessThan(CLOSE_LIMIT);
                check.accept(trial);
            } catch (AssertionError e) {
                throw new AssertionError(trial + "\n" + e.getMessage(), e);
            }
        }));
    }

    private static void assertNamesTheCall(RuntimeException thrown, String function, int code) {
        assertThat(thrown).isInstanceOfSatisfying(NativeCallException.class, call -> {
            assertThat(call.function()).isEqualTo(function);
            assertThat(call.code()).isEqualTo(code);
            assertThat(call.detail()).contains(function + ": injected fault");
            assertThat(call).hasMessageContainingAll(function, String.valueOf(code), "injected fault");
        });
    }

    /** Beyond what a clean run keeps, there may be the one thing that the vendor refused to take back. */
    private static void assertNothingLeaked(Trial trial) {
        if (!trial.victim().lost())
            assertKeepsLittle(trial, trial.victim(), trial.device(), isGivingBack(trial.fault()));
        if (!trial.peer().lost()) assertKeepsLittle(trial, trial.peer(), trial.device() + 1, false);
    }

    /** A device keeps a stream for its copies, and the events that were in use at once. */
    private static void assertKeepsLittle(Trial trial, Outcome outcome, int device, boolean oneWasRefused) {
        List<Resource.Kind> alive = new ArrayList<>(trial.alive().stream()
                .filter(resource -> resource.madeBy().device() == device)
                .map(Resource::kind)
                .toList());
        List.of(Resource.Kind.STREAM, Resource.Kind.EVENT).forEach(alive::remove);
        assertThat(alive).as("left on device " + device).hasSizeLessThanOrEqualTo(oneWasRefused ? 1 : 0);
        assertThat(outcome.allocatedBytes()).as("allocated on device " + device).isZero();
    }

    private static boolean isGivingBack(Fault fault) {
        return fault.function().matches(".*(Destroy|Free).*");
    }

    /** The workload reads results back until its end, so a rank that has read them all was already closing. */
    private static boolean struckAfterTheWork(Trial trial) {
        List<Call> calls = trial.calls();
        return calls.stream()
                        .takeWhile(call -> call.status() != trial.code())
                        .filter(VendorFaultTest::isCopy)
                        .count()
                == CLEAN.get(trial.setup()).calls().stream()
                        .filter(VendorFaultTest::isCopy)
                        .count();
    }

    private static boolean isCopy(Call call) {
        return call.function().equals("aclrtMemcpy");
    }

    /** {@code choose} picks from the number of calls that a clean run makes. */
    private List<Fault> faults(Setup setup, String functions, String effect, IntFunction<IntStream> choose)
            throws IOException {
        List<Fault> faults = new ArrayList<>();
        counts(clean(setup), 0).forEach((function, calls) -> {
            if (!function.matches(functions)) return;
            choose.apply(calls.intValue()).distinct().forEach(call -> faults.add(new Fault(function, effect, call)));
        });
        return faults;
    }

    private static Map<String, Long> counts(Trial trial, int device) {
        return trial.log().calls().stream()
                .filter(call -> call.device() == device)
                .collect(groupingBy(Call::function, TreeMap::new, counting()));
    }

    private Trial clean(Setup setup) throws IOException {
        if (CLEAN.containsKey(setup)) return CLEAN.get(setup);
        Trial trial =
                FaultTrials.run(folder, setup, TIMEOUT, List.of(Fault.NONE)).getFirst();
        for (Outcome outcome : List.of(trial.victim(), trial.peer())) {
            assertThat(outcome.thrown()).isNull();
            assertThat(outcome.lost()).isFalse();
        }
        assertNothingLeaked(trial);
        CLEAN.put(setup, trial);
        return trial;
    }
}
