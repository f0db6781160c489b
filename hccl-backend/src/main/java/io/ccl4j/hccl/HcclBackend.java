package io.ccl4j.hccl;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.LibraryException;
import io.ccl4j.bindings.internal.SignalHandlers;
import io.ccl4j.spi.BackendSupport;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Probe;
import io.ccl4j.spi.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Ascend NPUs, through CANN's runtime and HCCL. */
public final class HcclBackend implements DeviceBackend {
    private static final String FINALIZE = "CCL4J_FINALIZE";

    private static boolean initialised;
    private static @Nullable Release release;

    /** Old releases may install their crash reporter as late as this. The caller is inside a {@link CannGate}. */
    private static synchronized Cann cann() {
        Cann cann = Cann.load();
        if (initialised) return cann;
        boolean finalises = finalises();
        SignalHandlers.guard("CANN", () -> {
            if (!Acl.init()) CannShutdown.leaveToEngine();
        });
        initialised = true;
        if (finalises) CannShutdown.arrange(cann);
        return cann;
    }

    private static boolean finalises() {
        return BackendSupport.isOn(HcclVariables.ENVIRONMENT, FINALIZE, true);
    }

    private static synchronized Release release() {
        if (release == null) release = Release.of(cann());
        return release;
    }

    @Override
    public String name() {
        return "hccl";
    }

    @Override
    public int priority() {
        return 20;
    }

    @Override
    public Probe probe() {
        List<String> findings = new ArrayList<>();
        try (var _ = CannGate.enter()) {
            findings.addAll(Cann.load().describe());
            Cann cann = cann();
            int devices = Acl.getDeviceCount();
            String version = cann.has("aclsysGetVersionStr") ? Acl.packageVersion("runtime") : "";
            if (!version.isEmpty()) findings.add("CANN version: " + version);
            else if (cann.has("aclrtGetVersion")) findings.add("ACL version: " + Acl.getVersion());
            if (devices > 0) findings.add("chip: " + Acl.getSocName());
            else findings.add("CANN sees no NPU; check npu-smi info and ASCEND_RT_VISIBLE_DEVICES");
            return new Probe(devices, cann.isEmulated(), findings);
        } catch (LibraryException e) {
            findings.addAll(String.valueOf(e.getMessage()).lines().toList());
            if (!e.isAbsent()) return new Probe(0, false, findings, new CclException("a library does not load", e));
        } catch (NativeCallException e) {
            findings.add(e.getMessage());
            findings.add("check the driver with npu-smi info; a container also needs the /dev/davinci* devices");
            return new Probe(0, false, findings, e);
        }
        return new Probe(0, false, findings);
    }

    @Override
    public Set<String> options() {
        Set<String> names = new HashSet<>(Set.of(BufferSizes.GROUP, BufferSizes.PAIR, HcclCommunicators.RANK_TABLE));
        for (CommOption option : CommOption.values()) names.add(option.name());
        return names;
    }

    @Override
    public Set<String> uninheritedOptions() {
        return Set.of(CommOption.HCCL_COMM_NAME.name());
    }

    @Override
    public void checkOptions(Settings options) {
        var _ = BufferSizes.read(options);
        var _ = CommOption.read(options, _ -> Optional.empty());
    }

    @Override
    public List<String> advice() {
        Settings environment = name ->
                Optional.ofNullable(System.getenv(name)).map(String::strip).filter(value -> !value.isEmpty());
        try (var _ = CannGate.enter()) {
            return new HcclPorts(environment, release().chip().choosesPorts(), Path.of("/")).advice();
        }
    }

    @Override
    public Driver open(int device) {
        try (var _ = CannGate.enter()) {
            return new HcclDriver(cann(), release().chip(), device);
        }
    }

    @Override
    public CommunicatorFactory configure(Settings settings, boolean isWorld) {
        Optional<String> table = isWorld ? settings.get(HcclCommunicators.RANK_TABLE) : Optional.empty();
        try (var _ = CannGate.enter()) {
            return new HcclCommunicators(
                    cann(),
                    release(),
                    settings,
                    isWorld,
                    table.map(Path::of).map(RankTable::read).orElse(null));
        }
    }
}
