package io.ccl4j.cli;

import io.ccl4j.cli.bench.Routes;
import io.ccl4j.kernels.KernelLibrary;
import io.ccl4j.spi.Backend;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Probe;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "doctor", description = "Say which libraries and devices were found, try one, and say what to change.")
final class DoctorCommand implements Callable<Integer> {
    private static final Path SHARED_MEMORY = Path.of("/dev/shm");

    @Mixin
    private BackendOptions options = new BackendOptions();

    @Mixin
    private HostOptions hosts = new HostOptions();

    @Override
    public Integer call() throws IOException, InterruptedException {
        List<Backend> backends = BackendOptions.available(DoctorCommand.class.getClassLoader());
        options.check(backends);
        Optional<HostOptions.Place> place = hosts.place(System.getenv());
        options.applyToThisJvm();
        describeMachine();

        Map<String, Probe> probes = new LinkedHashMap<>();
        for (Backend backend : backends) {
            Probe probe = probe(backend);
            probes.put(backend.name(), probe);
            IO.println("\nBackend " + backend.name() + ": " + devices(probe));
            probe.findings().forEach(finding -> IO.print(finding.indent(2)));
        }
        IO.println();
        boolean isFit = true;
        for (int entry = 0; entry < Math.max(1, options.names().size()); entry++) {
            Optional<String> named = options.names().stream().skip(entry).findFirst();
            if (named.isPresent() && options.names().indexOf(named.get()) < entry) continue;
            boolean works = tryChoice(backends, probes, named, options.environment(entry));
            isFit &= describeChoice(probes, named, works) && works;
        }
        Routes.ofRanks(options.names()).forEach(route -> IO.println("Route " + route));
        if (place.isPresent()) {
            options.backend().ifPresent(name -> probes.keySet().retainAll(List.of(name)));
            isFit = HostsTrial.run(place.get(), HostFacts.of(backends, probes, System.getenv()), isFit);
        }
        return isFit ? 0 : 1;
    }

    private static void describeMachine() {
        row(
                "Java",
                Runtime.version() + ", " + System.getProperty("java.vendor") + ", " + System.getProperty("java.home"));
        row(
                "Machine",
                "%s %s, %d processors"
                        .formatted(
                                System.getProperty("os.name"),
                                System.getProperty("os.arch"),
                                Runtime.getRuntime().availableProcessors()));
        row("Host kernels", KernelLibrary.describe());
        row(
                "Native access",
                DoctorCommand.class.getModule().isNativeAccessEnabled()
                        ? "enabled; outside 'ccl4j run', pass " + RankJvm.NATIVE_ACCESS
                        : "not enabled; pass " + RankJvm.NATIVE_ACCESS);
        row(SHARED_MEMORY.toString(), sharedMemory());
    }

    private static void row(String name, String value) {
        IO.println("%-15s%s".formatted(name + ":", value));
    }

    private static String sharedMemory() {
        if (!Files.isWritable(SHARED_MEMORY))
            return "missing or not writable; ranks on one host need it to go faster than TCP";
        try {
            return (Files.getFileStore(SHARED_MEMORY).getUsableSpace() >> 20) + " MiB free";
        } catch (IOException e) {
            return "size unknown (" + e.getMessage() + ")";
        }
    }

    /** Turns an exception into a finding, so that one broken backend does not hide the others. */
    private static Probe probe(Backend backend) {
        try {
            return backend.probe();
        } catch (RuntimeException | LinkageError e) {
            return new Probe(0, false, List.of("Looking for devices failed: " + e));
        }
    }

    private static String devices(Probe probe) {
        int count = probe.deviceCount();
        if (count == 0) return "no device";
        return count + (probe.emulated() ? " emulated" : "") + (count == 1 ? " device" : " devices");
    }

    private static Optional<Map.Entry<String, Probe>> choice(Map<String, Probe> probes, Optional<String> named) {
        return probes.entrySet().stream()
                .filter(entry -> named.map(entry.getKey()::equals).orElse(true))
                .filter(entry -> entry.getValue().deviceCount() > 0)
                .findFirst();
    }

    /** Returns false if a program would get an accelerator, and that does not work. */
    private static boolean tryChoice(
            List<Backend> backends, Map<String, Probe> probes, Optional<String> named, Map<String, String> environment)
            throws IOException, InterruptedException {
        String name = choice(probes, named).map(Map.Entry::getKey).orElse("");
        if (backends.stream()
                .noneMatch(each -> each instanceof DeviceBackend && each.name().equals(name))) return true;
        boolean works = DeviceTrial.run(name, environment);
        IO.println();
        return works;
    }

    /** Prints which backend a program would get, and returns whether that choice satisfies the options. */
    private boolean describeChoice(Map<String, Probe> probes, Optional<String> named, boolean works) {
        Optional<Map.Entry<String, Probe>> chosen = choice(probes, named);
        if (chosen.isEmpty()) {
            IO.println("ProcessGroup.init() would fail: "
                    + named.map(name -> name + " has no device.").orElse("no backend has a device."));
            return false;
        }
        boolean emulated = chosen.get().getValue().emulated();
        boolean anyBroken = probes.values().stream().anyMatch(probe -> probe.failure() != null);
        boolean emulatorUnused = options.emulating() && named.isEmpty() && (!emulated || anyBroken);
        String remark = emulatorUnused
                ? ", although the emulator was asked for and should serve every vendor's backend."
                : !works ? ", but its trial has failed." : emulated ? ", on the emulator." : ".";
        IO.println("ProcessGroup.init() would choose " + chosen.get().getKey() + remark);
        return !emulatorUnused;
    }
}
