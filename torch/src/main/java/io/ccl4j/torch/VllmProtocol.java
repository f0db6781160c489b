package io.ccl4j.torch;

import io.ccl4j.internal.protocol.ForeignJob;
import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.spi.Settings;
import io.ccl4j.torch.device.Vendor;
import io.ccl4j.torch.device.VllmGroup;
import io.ccl4j.torch.store.GroupStore;
import io.ccl4j.torch.store.Keys;
import io.ccl4j.torch.store.StoreTasks;
import java.util.List;

/** A rank of the weight sync of vLLM or vllm-ascend: the trainer as rank 0, or a worker as any other. */
public final class VllmProtocol implements Protocol {
    @Override
    public String name() {
        return "vllm";
    }

    @Override
    public void check(String backend, Settings settings) {
        if (!List.of("nccl", "hccl").contains(backend)) {
            throw new IllegalArgumentException(SETTING + "=vllm takes the nccl or hccl backend, but not " + backend);
        }
        if (backend.equals("hccl") && settings.get("RANK_TABLE_FILE").isPresent()) {
            throw new IllegalArgumentException("RANK_TABLE_FILE is not supported with " + SETTING
                    + "=vllm, whose ranks meet through the store; set it to off for this rank");
        }
    }

    @Override
    public ForeignJob join(Meeting meeting) {
        var keys = new Keys(meeting.store(), List.of(""));
        return members -> {
            if (!members.isWorld()) {
                throw new IllegalArgumentException("newGroup is not supported with " + SETTING + "=vllm");
            }
            var store = new GroupStore("", true, keys, new StoreTasks(), () -> {});
            return new VllmGroup(Vendor.of(meeting.backend()), members, store);
        };
    }
}
