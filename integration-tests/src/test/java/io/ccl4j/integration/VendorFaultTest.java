package io.ccl4j.integration;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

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
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Each vendor call of a whole workload fails or stalls in turn. A clean run's log says which calls there are. */
@Execution(CONCURRENT)
class VendorFaultTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(45);
    private static final Duration CLOSE_LIMIT = TIMEOUT.minusSeconds(1);

    /** How often these are called depends on timing. */
    private static final String POLLS =
            "aclrt(QueryEventStatus|StreamQuery|SetCurrentContext|SynchronizeStreamWithTimeout)";

    /** Which of these a close makes depends on how soon the peer closes too. */
    private static final String ENDINGS_OF_NCCL = "ncclComm(Finalize|Destroy|Abort)";

    private static final Map<Setup, Trial> CLEAN = new ConcurrentHashMap<>();

    @TempDir
    Path folder;

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"CANN_9", "CUDA"})
    void theFirstCallOfEachFunctionFails(Setup setup) throws IOException {
        List<Fault> faults = faults(setup, ".*", "fail", _ -> IntStream.of(1));
        faults.add(Fault.inHealthCheck(Vendor.of(setup), "fail"));
        checkFailures(setup, faults);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @EnumSource(names = {"CANN_8_2", "CANN_9", "CUDA"})
    void everyCallFails(Setup setup) throws IOException {
        List<Fault> faults = faults(setup, ".*", "fail", calls -> IntStream.rangeClosed(1, calls));
        // What follows from a failure is the same code on every device, so one profile takes all the later calls.
        String sampled = setup == Setup.CANN_9 ? POLLS : ".*";
        faults.removeIf(fault -> fault.function().matches(sampled) && Integer.bitCount(fault.call()) > 1);
        checkFailures(setup, faults);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @EnumSource(names = {"CANN_9", "CUDA"})
    void everyCallThatConcernsNoDeviceFails(Setup setup) throws IOException {
        List<Trial> trials = new ArrayList<>();
        for (String function : counts(clean(setup), -1).keySet()) {
            trials.addAll(FaultTrials.run(folder, setup, TIMEOUT, List.of(new Fault(function, "fail", 0))));
        }
        checkEach(trials, trial -> {
            assertThat(trial.hasStruck()).isTrue();
            for (Outcome outcome : List.of(trial.victim(), trial.peer())) {
                if (trial.fault().function().matches(trial.vendor().questions()))
                    assertThat(outcome.thrown()).isNull();
                else assertNamesTheCall(outcome.thrown(), trial.fault().function(), trial.code());
            }
        });
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"CANN_9", "CUDA"})
    void runningOutOfMemorySaysSoAndLosesNothing(Setup setup) throws IOException {
        Vendor vendor = Vendor.of(setup);
        List<Fault> faults = faults(setup, vendor.allocate(), "oom", calls -> IntStream.rangeClosed(1, calls));
        checkEach(FaultTrials.run(folder, setup, TIMEOUT, faults), trial -> {
            if (!trial.hasStruck()) return;
            assertThat(trial.victim().thrown()).isInstanceOfSatisfying(NativeCallException.class, thrown -> {
                assertThat(thrown.code()).isEqualTo(vendor.outOfMemory());
                assertThat(thrown).hasMessageContainingAll(vendor.allocate(), "out of device memory");
            });
            assertThat(trial.peer().thrown()).isInstanceOf(CclException.class);
            assertThat(trial.victim().lost()).isFalse();
            assertNothingLeaked(trial);
        });
    }

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"CANN_9", "CUDA"})
    void aTaskThatFailsOnTheDeviceIsReportedWithTheVendorsText(Setup setup) throws IOException {
        Vendor vendor = Vendor.of(setup);
        String queued = vendor.transfers() + "|" + vendor.otherTasks();
        List<Fault> faults = faults(setup, queued, "fail-task", calls -> IntStream.of(1, calls));
        checkEach(FaultTrials.run(folder, setup, TIMEOUT, faults), trial -> {
            String function = trial.fault().function();
            assertThat(trial.victim().thrown()).isInstanceOfSatisfying(NativeCallException.class, thrown -> {
                assertThat(thrown.detail()).contains(textOf(function, "CUDA_ERROR_LAUNCH_FAILED"));
                if (setup != Setup.CUDA) assertThat(thrown.code()).isEqualTo(507049);
            });
            assertThat(trial.peer().thrown()).isInstanceOf(CclException.class);
            if (function.startsWith("nccl")) assertThat(trial.victim().lost()).isFalse();
            assertNothingLeaked(trial);
        });
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"CANN_9, HcclCommInitRootInfo|HcclCommDestroy|HcclAllReduce", "CUDA, ncclAllReduce|ncclRecv"})
    void aStalledCallOrTaskTimesOut(Setup setup, String functions) throws IOException {
        List<Fault> faults = faults(setup, functions, "stall", _ -> IntStream.of(1));
        String queued = "(?=(" + Vendor.of(setup).transfers() + ")$)(" + functions + ")";
        faults.addAll(faults(setup, queued, "stall-task", IntStream::of));
        faults.add(Fault.inHealthCheck(Vendor.of(setup), "stall"));
        // The trials share a process, and each must get as far as its stall.
        Duration timeout = Duration.ofSeconds(6 + Math.min(faults.size(), FaultTrials.AT_ONCE) / 2);
        checkEach(FaultTrials.run(folder, setup, timeout, faults), trial -> {
            if (trial.fault().function().matches(ENDINGS_OF_NCCL)) return;
            assertThat(trial.hasStruck()).isTrue();
            boolean abortEndsIt = setup == Setup.CUDA && trial.fault().effect().equals("stall-task");
            assertThat(trial.victim().lost()).isEqualTo(!abortEndsIt);
            assertNothingLeaked(trial);
            if (isGivingBack(trial.fault())) return;
            assertThat(trial.victim().thrown()).isInstanceOf(CclException.class).hasMessageContaining("timed out");
            assertThat(trial.peer().thrown()).isInstanceOf(CclException.class);
        });
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @EnumSource(names = {"CANN_8_2", "CANN_9", "CUDA"})
    void eachCallOfTheCommunicationLibraryStalls(Setup setup) throws IOException {
        aStalledCallOrTaskTimesOut(setup, Vendor.of(setup).communication());
    }

    private void checkFailures(Setup setup, List<Fault> faults) throws IOException {
        List<Trial> trials = FaultTrials.run(folder, setup, TIMEOUT, faults);
        checkEach(trials, trial -> {
            String function = trial.fault().function();
            if (!trial.hasStruck()) {
                assertThat(trial.fault().call() > 1 || function.matches(ENDINGS_OF_NCCL))
                        .as("a later call, which this run did not need")
                        .isTrue();
                assertThat(trial.victim().thrown()).isNull();
            } else if (trial.victim().thrown() == null) {
                assertThat(isGivingBack(trial.fault()) || struckAfterTheWork(trial))
                        .as("only a failure to give something back may go unthrown")
                        .isTrue();
                boolean abortedInstead = function.matches("ncclComm(Finalize|GetAsyncError)");
                if (!abortedInstead)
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
            assertThat(call.detail()).contains(textOf(function, "CUDA_ERROR_UNKNOWN"));
            assertThat(call).hasMessageContainingAll(function, String.valueOf(code), call.detail());
        });
    }

    /**
     * CUDA has only a name for each code. NCCL keeps one text for the process, which another trial may have replaced.
     */
    private static String textOf(String function, String cudaName) {
        if (function.startsWith("cu")) return cudaName;
        return function.startsWith("nccl") ? "NCCL's latest warning: " : function + ": injected fault";
    }

    /** Beyond what a clean run keeps, there may be the one thing that the vendor refused to take back. */
    private static void assertNothingLeaked(Trial trial) {
        if (!trial.victim().lost())
            assertKeepsLittle(trial, trial.victim(), trial.device(), isGivingBack(trial.fault()));
        if (!trial.peer().lost()) assertKeepsLittle(trial, trial.peer(), trial.device() + 1, false);
    }

    /** A device keeps a stream for its copies, a GPU two, and the events that were in use at once. */
    private static void assertKeepsLittle(Trial trial, Outcome outcome, int device, boolean oneWasRefused) {
        List<Resource.Kind> alive = new ArrayList<>(trial.alive().stream()
                .filter(resource -> resource.madeBy().device() == device)
                .map(Resource::kind)
                .toList());
        List.of(Resource.Kind.STREAM, Resource.Kind.EVENT).forEach(alive::remove);
        if (trial.setup() == Setup.CUDA) alive.remove(Resource.Kind.STREAM);
        assertThat(alive).as("left on device " + device).hasSizeLessThanOrEqualTo(oneWasRefused ? 1 : 0);
        assertThat(outcome.allocatedBytes()).as("allocated on device " + device).isZero();
    }

    private static boolean isGivingBack(Fault fault) {
        return fault.function().matches(".*(Destroy|Free|Finalize|Abort).*");
    }

    /** The workload reads results back until its end, so a rank that has read them all was already closing. */
    private static boolean struckAfterTheWork(Trial trial) {
        Predicate<Call> isCopy = call -> call.function().equals(trial.vendor().download());
        long before = trial.calls().stream()
                .takeWhile(call -> call.status() != trial.code())
                .filter(isCopy)
                .count();
        return before
                == CLEAN.get(trial.setup()).calls().stream().filter(isCopy).count();
    }

    /** {@code choose} picks from the number of calls that a clean run makes. */
    private List<Fault> faults(Setup setup, String functions, String effect, IntFunction<IntStream> choose)
            throws IOException {
        List<Fault> faults = new ArrayList<>();
        counts(clean(setup), 0).forEach((function, calls) -> {
            if (!function.matches(functions)
                    || function.matches(Vendor.of(setup).questions())) return;
            choose.apply(calls.intValue()).distinct().forEach(call -> faults.add(new Fault(function, effect, call)));
        });
        return faults;
    }

    private static Map<String, Long> counts(Trial trial, int device) {
        return trial.log().calls().stream()
                .filter(call -> call.device() == device)
                // HCCL is asked only about work that happens to be slow.
                .filter(call -> !call.function().equals(Vendor.ASCEND.health()))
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
