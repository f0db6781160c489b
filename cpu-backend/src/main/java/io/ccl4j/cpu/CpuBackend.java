package io.ccl4j.cpu;

import io.ccl4j.spi.HostBackend;
import io.ccl4j.spi.HostCommunicator;
import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Probe;
import io.ccl4j.spi.Settings;
import java.util.List;

/** Tensors in host memory, over shared memory within a host and TCP between hosts. */
public final class CpuBackend implements HostBackend {
    @Override
    public String name() {
        return "cpu";
    }

    @Override
    public int priority() {
        return 0;
    }

    @Override
    public Probe probe() {
        return new Probe(1, false, List.of("cores: " + Runtime.getRuntime().availableProcessors()));
    }

    @Override
    public boolean reducesInRankOrder() {
        return true;
    }

    @Override
    public HostCommunicator open(HostLinks links, Settings settings) {
        return new CpuCommunicator(links, Tuning.DEFAULT);
    }
}
