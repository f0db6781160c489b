package io.ccl4j.torch;

import io.ccl4j.internal.protocol.ForeignGroup;
import io.ccl4j.internal.protocol.ForeignJob;
import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.spi.Settings;
import io.ccl4j.torch.device.HcclGroup;
import io.ccl4j.torch.device.NcclGroup;
import io.ccl4j.torch.gloo.GlooNetwork;
import io.ccl4j.torch.store.GroupStore;
import io.ccl4j.torch.store.Keys;
import io.ccl4j.torch.store.StoreTasks;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gives each group of a rank PyTorch's name and keys for it. */
final class TorchJob implements ForeignJob {
    private static final String NCCL_PAIRS = "CCL4J_NCCL_PAIRS";

    private final TorchBackend backend;
    private final Keys root;
    private final GroupNames names;
    private final boolean hasInitBarrier;
    private final boolean isEager;
    private final @Nullable GlooNetwork network;
    private volatile int worldSize;

    TorchJob(Protocol.Meeting meeting, Keys root) {
        Settings settings = meeting.settings();
        backend = TorchBackend.named(meeting.backend());
        this.root = root;
        names = new GroupNames(settings);
        isEager = backend == TorchBackend.NCCL
                && settings.get(NCCL_PAIRS).isPresent()
                && !TorchProtocol.isOn(settings, NCCL_PAIRS);
        hasInitBarrier = TorchProtocol.isOn(settings, "TORCH_DIST_INIT_BARRIER");
        network = backend == TorchBackend.CPU ? new GlooNetwork(meeting.address()) : null;
    }

    @Override
    public ForeignGroup open(Membership members) {
        List<Integer> ranks = members.worldRanks();
        if (!ranks.equals(ranks.stream().sorted().toList())) {
            throw new IllegalArgumentException("PyTorch numbers the ranks of a group in ascending order, so give"
                    + " newGroup them in that order, and not as the world's ranks " + ranks);
        }
        if (!members.isWorld() && isEager) {
            throw new IllegalArgumentException(
                    "newGroup is not supported with " + NCCL_PAIRS + "=off, since a job that gives"
                            + " init_process_group a device_id makes its groups with ncclCommSplit");
        }
        if (members.isWorld()) worldSize = members.size();
        GroupStore store = store(members);
        if (network != null)
            return network.open(members, store, TorchProtocol.isOn(members.settings(), Protocol.LAZY_INIT));
        return backend == TorchBackend.NCCL ? new NcclGroup(members, store) : new HcclGroup(members, store);
    }

    /** Subgroups nest under the world, and every rank of the world counts in their barriers. */
    private GroupStore store(Membership members) {
        String name = members.isWorld()
                ? GroupNames.WORLD
                : names.next(members.settings().get(Protocol.GROUP_NAME));
        Keys parent = members.isWorld() ? root : root.under(GroupNames.WORLD);
        Keys own = parent.under(name);
        boolean isLocal = name.matches("\\p{XDigit}{40}");
        return new GroupStore(name, members.isWorld(), own.under(backend.device), new StoreTasks(), () -> {
            if (hasInitBarrier) (isLocal ? own : parent).barrier(name, isLocal ? members.size() : worldSize);
        });
    }

    @Override
    public void close() {
        if (network != null) network.close();
    }
}
