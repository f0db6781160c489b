package io.ccl4j.hccl;

import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import java.lang.foreign.Arena;
import java.util.Map;

/** Makes one group's communicators, with the buffer sizes that it asked for. */
final class HcclCommunicators implements CommunicatorFactory {
    private static final int DEFAULT_PAIR_SIZE = 20;

    private final Cann cann;
    private final int groupSize;
    private final int pairSize;

    /** The size that HCCL takes by itself, or -1 if it depends on a variable that HCCL reads in its own way. */
    private final int unconfiguredSize;

    HcclCommunicators(Cann cann, BufferSizes sizes) {
        this.cann = cann;
        boolean configurable = cann.has("HcclCommInitRootInfoConfig");
        groupSize = sizes.group().orElse(hccl_h.HCCL_COMM_DEFAULT_BUFFSIZE());
        pairSize = sizes.pair().orElse(configurable ? DEFAULT_PAIR_SIZE : 0);
        unconfiguredSize = sizeFromEnvironment();
        if (!configurable && (pairSize > 0 || groupSize != unconfiguredSize)) {
            throw new IllegalArgumentException("this CANN cannot size single communicators: set " + BufferSizes.PAIR
                    + "=0, and give " + BufferSizes.GROUP + " only in the environment, as a plain number");
        }
    }

    private static int sizeFromEnvironment() {
        String text = System.getenv(BufferSizes.GROUP);
        if (text == null) return hccl_h.HCCL_COMM_DEFAULT_BUFFSIZE();
        return text.matches("\\d{1,9}") ? Integer.parseInt(text) : -1;
    }

    @Override
    public Map<String, String> sharedSettings() {
        return Map.of(BufferSizes.GROUP, String.valueOf(groupSize), BufferSizes.PAIR, String.valueOf(pairSize));
    }

    @Override
    public boolean usesPairs() {
        return pairSize > 0;
    }

    @Override
    public byte[] newId() {
        return Hccl.getRootInfo();
    }

    @Override
    public Communicator joinGroup(byte[] id, int size, int rank) {
        if (groupSize == unconfiguredSize) return new HcclCommunicator(Hccl.commInitRootInfo(size, id, rank));
        return join(id, size, rank, groupSize);
    }

    @Override
    public Communicator joinPair(byte[] id, int rank) {
        return join(id, 2, rank, pairSize);
    }

    private Communicator join(byte[] id, int size, int rank, int bufferSize) {
        int capability = cann.has("HcclGetCommConfigCapability") ? Hccl.getCommConfigCapability() : 0;
        try (Arena arena = Arena.ofConfined()) {
            var config = CommConfig.create(arena, capability, bufferSize);
            return new HcclCommunicator(Hccl.commInitRootInfoConfig(size, id, rank, config));
        }
    }
}
