package io.ccl4j.hccl;

import io.ccl4j.CclException;
import io.ccl4j.NativeCallException;
import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.LibraryException;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Probe;
import io.ccl4j.spi.Settings;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Ascend NPUs, through CANN's runtime and HCCL. */
public final class HcclBackend implements DeviceBackend {
    private static boolean initialised;

    /** CANN is never finalised: that would tear it down under any engine in this process too. */
    private static synchronized Cann cann() {
        Cann cann = Cann.load();
        if (!initialised) Acl.init();
        initialised = true;
        return cann;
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
        try {
            findings.addAll(Cann.load().describe());
            Cann cann = cann();
            int devices = Acl.getDeviceCount();
            findings.add("ACL version: " + Acl.getVersion());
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
        return Set.of(BufferSizes.GROUP, BufferSizes.PAIR, HcclCommunicators.RANK_TABLE);
    }

    @Override
    public Driver open(int device) {
        return new HcclDriver(cann(), device);
    }

    @Override
    public CommunicatorFactory configure(Settings settings, boolean isWorld) {
        Optional<String> table = isWorld ? settings.get(HcclCommunicators.RANK_TABLE) : Optional.empty();
        return new HcclCommunicators(
                cann(),
                BufferSizes.read(settings),
                table.map(Path::of).map(RankTable::read).orElse(null));
    }
}
