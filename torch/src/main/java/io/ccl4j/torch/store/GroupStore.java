package io.ccl4j.torch.store;

import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.spi.Task;
import java.util.List;

/**
 * What one group has of the store.
 *
 * @param name PyTorch's name for the group
 * @param isWorld whether it is the world, whose name is certain
 * @param keys the keys of the group's backend
 * @param barrier the requests with which the ranks end the making of the group
 */
public record GroupStore(String name, boolean isWorld, Keys keys, StoreTasks tasks, StoreTasks.Requests barrier) {
    public Task startBarrier() {
        return tasks.start(barrier, List::of);
    }

    /** A subgroup with the wrong name waits for ranks that are elsewhere, and only its timeout can say so. */
    public String advice() {
        if (isWorld) return "";
        return ". This rank takes the group for the one that PyTorch names \"" + name + "\". If its group_name there is"
                + " another, as after a new_group without this rank, give that as " + Protocol.GROUP_NAME;
    }
}
