package io.ccl4j.nccl;

import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Settings;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Makes one group's communicators. */
final class NcclCommunicators implements CommunicatorFactory {
    static final String PAIRS = "CCL4J_NCCL_PAIRS";

    private final NcclVersion version;
    private final boolean usesPairs;

    NcclCommunicators(NcclVersion version, Settings settings) {
        this.version = version;
        String pairs = settings.get(PAIRS).orElse("on");
        usesPairs = switch (pairs.toLowerCase(Locale.ROOT)) {
            case "on", "true", "1" -> true;
            case "off", "false", "0" -> false;
            default -> throw new IllegalArgumentException(PAIRS + " must be on or off, but is \"" + pairs + "\"");
        };
    }

    /** Two releases do not speak one protocol. From 2.23 on they refuse each other, but without naming the ranks. */
    @Override
    public Map<String, String> sharedSettings() {
        return Map.of("the NCCL version", version.toString(), PAIRS, usesPairs ? "on" : "off");
    }

    @Override
    public boolean usesPairs() {
        return usesPairs;
    }

    @Override
    public byte[] newId(boolean forPair) {
        return Nccl.getUniqueId();
    }

    @Override
    public Communicator joinGroup(byte[] id, int size, int rank) {
        return new NcclCommunicator(new CommHandle(version, size, id, rank));
    }

    @Override
    public Communicator joinPair(byte[] id, int rank) {
        return joinGroup(id, 2, rank);
    }

    /**
     * An abort frees device memory, which waits for every running kernel, also one that is stuck in the next
     * communicator. From 2.22 on, a group of aborts stops all the kernels first.
     */
    @Override
    public void abort(List<Communicator> stuck) {
        List<CommHandle> handles =
                stuck.stream().map(each -> ((NcclCommunicator) each).handle()).toList();
        if (version.isAtLeast(2, 22)) CommHandle.abort(handles);
        else stuck.forEach(Communicator::abort);
    }
}
