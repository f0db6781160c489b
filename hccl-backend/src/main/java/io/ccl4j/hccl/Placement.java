package io.ccl4j.hccl;

import io.ccl4j.CclException;
import io.ccl4j.spi.Topology;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * How some ranks of a group are spread over hosts, and what each chip allows for that.
 *
 * @param perHost how many of the ranks each of their hosts has, or 0 if the hosts differ in that
 */
record Placement(int size, int hosts, int perHost) {
    /** For a group whose ranks could be anywhere. */
    static final Placement UNKNOWN = new Placement(Integer.MAX_VALUE, Integer.MAX_VALUE, 0);

    private static final int MOST_310P = 32;
    private static final int MOST_310P_IN_ALL_TO_ALL = 4;

    /** The eight NPUs of a 910A host are two meshes of this many. */
    private static final int MESH = 4;

    static Placement of(Topology topology, boolean emulated) {
        return of(topology, IntStream.range(0, topology.size()).boxed().toList(), emulated);
    }

    /** The emulator can deal one machine's devices out to several hosts. */
    static Placement of(Topology topology, List<Integer> ranks, boolean emulated) {
        int devicesPerHost = HcclVariables.ENVIRONMENT
                .get("CCL4J_EMULATOR_DEVICES_PER_HOST")
                .filter(_ -> emulated)
                .map(Integer::parseInt)
                .orElse(0);
        Map<String, Integer> counts = new HashMap<>();
        for (int rank : ranks) {
            String host = topology.host(rank);
            counts.merge(
                    devicesPerHost == 0 ? host : host + " " + topology.device(rank) / devicesPerHost, 1, Integer::sum);
        }
        boolean equal = counts.values().stream().distinct().count() == 1;
        return new Placement(ranks.size(), counts.size(), equal ? ranks.size() / counts.size() : 0);
    }

    boolean hasAllToAll(Chip chip) {
        return chip != Chip.ASCEND_310P || size <= MOST_310P_IN_ALL_TO_ALL;
    }

    /** Whether HcclAllGatherV and HcclReduceScatterV work here. Where they do not, HCCL does not always say so. */
    boolean hasUnevenCollectives(Release release) {
        return switch (release.chip()) {
            case ASCEND_310P -> hosts == 1 && size <= MOST_310P_IN_ALL_TO_ALL;
            case ASCEND_910B -> hosts == 1 || (perHost > 0 && release.isAtLeast85());
            case ASCEND_910C -> hosts == 1 && release.isAtLeast85();
            // HCCL takes the halves of a box for two hosts, and only each rank knows which half it is in.
            case ASCEND_910A, ASCEND_910B_BOX -> false;
        };
    }

    /** Whether two of the ranks may be in different meshes of a 910A host, and so cannot have a communicator alone. */
    boolean spansMeshes(Chip chip) {
        return chip == Chip.ASCEND_910A && perHost > MESH;
    }

    /** Throws if the chip has no communicator for ranks that are placed like this. */
    void requireAllowedBy(Chip chip) {
        String found = size + " ranks on " + hosts + (hosts == 1 ? " host" : " hosts");
        if (chip == Chip.ASCEND_310P && (hosts > 1 || size > MOST_310P)) {
            throw new CclException(
                    "HCCL connects up to " + MOST_310P + " Ascend 310P on one host, but these are " + found);
        }
        if (chip == Chip.ASCEND_910A && (perHost == 0 || 2 * MESH % perHost != 0)) {
            throw new CclException(
                    "HCCL connects 1, 2, 4 or 8 Ascend 910A on a host, and as many on each, but these are " + found);
        }
    }

    /** Throws if these NPUs of one 910A host are fewer than all, and not in one mesh. */
    static void requireOneMesh(List<Integer> physical) {
        if (physical.size() > MESH
                || physical.stream().map(id -> id / MESH).distinct().count() == 1) return;
        throw new CclException("HCCL connects 2 or 4 Ascend 910A only within NPUs 0 to 3 or 4 to 7, but these are NPUs "
                + physical + ". For sends between them, take a group of all 8 with " + BufferSizes.PAIR + "=0");
    }
}
