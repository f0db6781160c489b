package io.ccl4j.nccl;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.LibraryException;
import io.ccl4j.bindings.Nvidia;
import io.ccl4j.spi.BackendSupport;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Probe;
import io.ccl4j.spi.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** NVIDIA GPUs, through the CUDA driver and NCCL. */
public final class NcclBackend implements DeviceBackend {
    @Override
    public String name() {
        return "nccl";
    }

    @Override
    public int priority() {
        return 10;
    }

    @Override
    public Probe probe() {
        List<String> findings = new ArrayList<>();
        try {
            Nvidia nvidia = Nvidia.load();
            findings.addAll(nvidia.describe());
            return new Probe(countDevices(findings), nvidia.isEmulated(), findings);
        } catch (LibraryException e) {
            findings.addAll(String.valueOf(e.getMessage()).lines().toList());
            if (!e.isAbsent()) return new Probe(0, false, findings, new CclException("a library does not load", e));
        } catch (NativeCallException e) {
            findings.add(e.getMessage());
            findings.add("check the driver with nvidia-smi; a container also needs the /dev/nvidia* devices");
            return new Probe(0, false, findings, e);
        }
        return new Probe(0, false, findings);
    }

    private static int countDevices(List<String> findings) {
        NcclVersion version = Nccl.getVersion();
        findings.add("NCCL version: " + version);
        if (!version.isAtLeast(2, 19)) {
            findings.add("that is too old; install 2.19 or later, and name its folder in NCCL_HOME");
            return 0;
        }
        int devices = Cuda.init() ? Cuda.deviceGetCount() : 0;
        if (devices == 0) {
            findings.add("CUDA sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, and that the driver is no stub");
            return 0;
        }
        findings.add("CUDA version of the driver: " + Cuda.driverGetVersion());
        findings.add("GPU 0: " + Cuda.deviceGetName(Cuda.deviceGet(0)));
        return devices;
    }

    @Override
    public Set<String> options() {
        return NcclOptions.NAMES;
    }

    @Override
    public Set<String> uninheritedOptions() {
        return Set.of(NcclOptions.COMM_NAME);
    }

    @Override
    public void checkOptions(Settings options) {
        NcclOptions.check(options);
    }

    /** NCCL lets ranks share a GPU if they pose as different hosts, or from 2.30 on if it is told to. */
    @Override
    public List<String> deviceIds() {
        if ("1".equals(System.getenv("NCCL_MULTI_RANK_GPU_ENABLE"))
                && Nccl.getVersion().isAtLeast(2, 30)) {
            return List.of();
        }
        String host = System.getenv().getOrDefault("NCCL_HOSTID", "");
        return IntStream.range(0, Cuda.deviceGetCount())
                .mapToObj(ordinal -> HexFormat.of().formatHex(Cuda.deviceGetUuid(Cuda.deviceGet(ordinal))) + host)
                .toList();
    }

    @Override
    public List<String> advice() {
        return new NcclAdvice(
                        Nccl.getVersion(), Path.of("/"), Runtime.getRuntime().availableProcessors(), NcclAdvice::loads)
                .lines();
    }

    @Override
    public Driver open(int device) {
        return new NcclDriver(Nvidia.load(), device);
    }

    @Override
    public CommunicatorFactory configure(Settings settings, boolean isWorld) {
        Nvidia nvidia = Nvidia.load();
        NcclVersion version = Nccl.getVersion();
        var factory = new NcclCommunicators(version, NcclOptions.read(settings, version), CommHandle.PATIENCE);
        if (launchesInOneOrder(settings)) nvidia.orderLaunches();
        return factory;
    }

    /** Only the checks make all ranks launch the calls that they share in the same order. */
    private static boolean launchesInOneOrder(Settings settings) {
        return settings.get("CCL4J_CHECKS").flatMap(BackendSupport::onOrOff).orElse(true)
                && settings.get("CCL4J_PROTOCOL").orElse("ccl4j").equalsIgnoreCase("ccl4j");
    }
}
