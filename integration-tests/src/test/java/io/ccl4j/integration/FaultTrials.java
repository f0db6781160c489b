package io.ccl4j.integration;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.emulator.CallLog;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/**
 * Runs one two-rank workload under many injected faults. The trials of a process run side by side, each on two devices
 * of its own, so a fault that is tied to a device strikes one trial alone.
 */
final class FaultTrials {
    static final int AT_ONCE = Crew.DEVICES / 2;
    private static final int CUDA_ERROR_UNKNOWN = 999;
    private static final int NCCL_SYSTEM_ERROR = 2;

    /**
     * Strikes the {@code call}-th call on rank 0's device or, if that is 0, every call of the process.
     *
     * @param slowWork whether the workload's first receive never ends, so that ccl4j asks the vendor about it
     */
    record Fault(String function, String effect, int call, boolean slowWork) {
        static final Fault NONE = new Fault("none", "fail", 1);

        Fault(String function, String effect, int call) {
            this(function, effect, call, false);
        }

        /** Strikes the first question about slow work. NCCL's init has asked one before. */
        static Fault inHealthCheck(Vendor vendor, String effect) {
            return new Fault(vendor.health(), effect, vendor.equals(Vendor.NVIDIA) ? 2 : 1, true);
        }

        /** CUDA and NCCL have texts only for their own codes. The others tell the trials of a process apart. */
        int code(int device) {
            return function.startsWith("cu")
                    ? CUDA_ERROR_UNKNOWN
                    : function.startsWith("nccl") ? NCCL_SYSTEM_ERROR : 700 + device;
        }

        private String rules(int device) {
            if (equals(NONE)) return "";
            String rule = function + ":" + effect + (effect.equals("fail") ? ":code=" + code(device) : "");
            if (call == 0) return rule;
            String nth = rule + ":device=" + device + ":call=";
            if (slowWork) return nth + call + ",?cclRecv:stall-task:call=1:device=" + device;
            // An allocation is tried again after the cache is emptied.
            return effect.equals("oom") ? nth + call + "," + nth + (call + 1) : nth + call;
        }
    }

    /** How one rank has fared. {@code thrown} is null if all its calls returned. */
    record Outcome(RuntimeException thrown, boolean lost, long allocatedBytes, Duration closing)
            implements Serializable {}

    record Trial(
            Setup setup,
            Fault fault,
            int device,
            Outcome victim,
            Outcome peer,
            CallLog log,
            List<CallLog.Resource> alive,
            String output) {
        Vendor vendor() {
            return Vendor.of(setup);
        }

        int code() {
            return fault.code(device);
        }

        boolean hasStruck() {
            return log.injections().stream()
                    .filter(each -> each.function().equals(fault.function))
                    .anyMatch(each -> fault.call == 0 || each.device() == device);
        }

        List<CallLog.Call> calls() {
            return log.calls().stream().filter(call -> call.device() == device).toList();
        }

        @Override
        public String toString() {
            return fault + " on device " + device + ": " + victim + "; the peer: " + peer;
        }
    }

    private FaultTrials() {}

    static List<Trial> run(Path folder, Setup setup, Duration timeout, List<Fault> faults) throws IOException {
        List<Trial> trials = new ArrayList<>();
        for (int first = 0; first < faults.size(); first += AT_ONCE) {
            List<Fault> some = faults.subList(first, Math.min(first + AT_ONCE, faults.size()));
            trials.addAll(inOneProcess(folder, setup, timeout, some));
        }
        return trials;
    }

    private static List<Trial> inOneProcess(Path folder, Setup setup, Duration timeout, List<Fault> faults)
            throws IOException {
        int count = faults.size();
        Path file = Files.createTempFile(folder, "calls", ".log");
        String rules = IntStream.range(0, count)
                .mapToObj(i -> faults.get(i).rules(2 * i))
                .collect(joining(","));
        // The abort of one NPU would end the communicators of all the trials.
        Ccl4j launcher = new Ccl4j(folder).on(setup).set("CCL4J_DEVICE_RECOVERY", "off");
        // Only this limit frees a rank whose peer has failed in HCCL's init, and a stalled call gets as long.
        boolean stalls = faults.stream().anyMatch(fault -> fault.effect().startsWith("stall"));
        Duration connectLimit = stalls ? timeout.plusSeconds(2) : timeout.dividedBy(3);
        if (setup != Setup.CUDA) launcher.set("CCL4J_EMULATOR_CONNECT_TIMEOUT_MS", connectLimit.toMillis());
        try (var worker = new Worker(launcher.set("CCL4J_EMULATOR_DEVICES", Crew.DEVICES)
                .set("CCL4J_EMULATOR_LOG", file)
                .set("CCL4J_EMULATOR_LOG_POLLS", 1)
                .set("CCL4J_EMULATOR_FAULTS", rules))) {
            List<Outcome> outcomes = worker.ask(_ -> allRanks(count, timeout)).get();
            // The shutdown at exit is no part of the workload, and would hide a leak.
            CallLog log = CallLog.read(file);
            worker.finish();
            assertThat(CallLog.read(file).violations()).isEmpty();
            List<CallLog.Resource> alive = log.alive();
            String output = worker.output();
            return IntStream.range(0, count)
                    .mapToObj(i -> new Trial(
                            setup,
                            faults.get(i),
                            2 * i,
                            outcomes.get(2 * i),
                            outcomes.get(2 * i + 1),
                            log,
                            alive,
                            output))
                    .toList();
        }
    }

    private static List<Outcome> allRanks(int trials, Duration timeout) throws Exception {
        List<Store> stores = new ArrayList<>();
        try (var threads = Executors.newCachedThreadPool()) {
            List<Future<Outcome>> ranks = new ArrayList<>();
            for (int device = 0; device < 2 * trials; device++) {
                if (device % 2 == 0) stores.add(Store.host(Worker.LOOPBACK, 0));
                ProcessGroup.Builder builder = ProcessGroup.builder()
                        .store(stores.getLast())
                        .size(2)
                        .rank(device % 2)
                        .device(device)
                        .timeout(timeout);
                ranks.add(threads.submit(() -> oneRank(builder)));
            }
            List<Outcome> outcomes = new ArrayList<>();
            for (Future<Outcome> rank : ranks) outcomes.add(rank.get());
            return outcomes;
        } finally {
            stores.forEach(Store::close);
        }
    }

    private static Outcome oneRank(ProcessGroup.Builder builder) {
        ProcessGroup world;
        try {
            world = builder.init();
        } catch (RuntimeException e) {
            return new Outcome(e, false, 0, Duration.ZERO);
        }
        Device device = world.device();
        List<RuntimeException> thrown = new ArrayList<>();
        attempt(thrown, () -> workload(world));
        long start = System.nanoTime();
        world.close();
        Duration closing = Duration.ofNanos(System.nanoTime() - start);
        awaitTeardown(device);
        attempt(thrown, device::emptyCache);
        return new Outcome(
                thrown.isEmpty() ? null : thrown.getFirst(), device.isLost(), device.allocatedBytes(), closing);
    }

    /** A close does not wait for a call that is still within its limit. */
    private static void awaitTeardown(Device device) {
        Worker.await(() -> device.isLost()
                || Thread.getAllStackTraces().keySet().stream()
                        .noneMatch(thread -> thread.getName().equals("ccl4j-teardown-" + device)));
    }

    /** It ends in a barrier, so the peer cannot finish unless the victim does. */
    private static void workload(ProcessGroup world) {
        Turn.tour(1).getFirst().take(world);
        Turn.tour(0).forEach(turn -> turn.take(world));
    }

    private static void attempt(List<RuntimeException> thrown, Runnable calls) {
        try {
            calls.run();
        } catch (RuntimeException e) {
            thrown.add(e);
        }
    }
}
