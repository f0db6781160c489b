package io.ccl4j.nccl;

import io.ccl4j.spi.BackendSupport;
import io.ccl4j.spi.Settings;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/**
 * One group's settings.
 *
 * @param pairMaxCtas the most thread blocks that a pair's kernels take, and so the most channels that it connects
 * @param name that of the whole group's communicator
 */
record NcclOptions(
        boolean usesPairs, boolean blocking, boolean highPriority, OptionalInt pairMaxCtas, Optional<String> name) {
    static final String PAIRS = "CCL4J_NCCL_PAIRS";
    static final String PAIR_MAX_CTAS = "CCL4J_NCCL_PAIR_MAX_CTAS";
    static final String COMM_NAME = "CCL4J_NCCL_COMM_NAME";
    private static final String BLOCKING = "CCL4J_NCCL_BLOCKING";
    private static final String HIGH_PRIORITY = "CCL4J_NCCL_HIGH_PRIORITY";
    static final Set<String> NAMES = Set.of(PAIRS, COMM_NAME, BLOCKING, HIGH_PRIORITY, PAIR_MAX_CTAS);

    /** NCCL has no more channels than this. */
    private static final int MOST_CTAS = 64;

    /**
     * A blocking call can be aborted from 2.22 on. Older releases lose nothing by not blocking, since they start a
     * thread only for a call that has to connect, whereas from 2.23 on every non-blocking call starts one.
     */
    static NcclOptions read(Settings settings, NcclVersion version) {
        if (settings.get("NCCL_COMM_ID").isPresent()) {
            throw new IllegalArgumentException("NCCL_COMM_ID is set, which gives every communicator the same address,"
                    + " but ccl4j makes several. Unset it, and choose the network with NCCL_SOCKET_IFNAME");
        }
        return parse(settings, version.groupsAborts());
    }

    /** Throws if a value would be wrong on any release. */
    static void check(Settings settings) {
        var _ = parse(settings, true);
    }

    private static NcclOptions parse(Settings settings, boolean blocksByDefault) {
        boolean blocking = BackendSupport.isOn(settings, BLOCKING, blocksByDefault);
        return new NcclOptions(
                BackendSupport.isOn(settings, PAIRS, true),
                settings.get("NCCL_COMM_BLOCKING")
                        .map(value -> !value.equals("0"))
                        .orElse(blocking),
                BackendSupport.isOn(settings, HIGH_PRIORITY, false),
                settings.get(PAIR_MAX_CTAS).stream().mapToInt(NcclOptions::ctas).findFirst(),
                settings.get(COMM_NAME));
    }

    private static int ctas(String value) {
        if (value.matches("[1-9][0-9]?") && Integer.parseInt(value) <= MOST_CTAS) return Integer.parseInt(value);
        throw new IllegalArgumentException(
                PAIR_MAX_CTAS + " must be a whole number from 1 to " + MOST_CTAS + ", but is \"" + value + "\"");
    }
}
