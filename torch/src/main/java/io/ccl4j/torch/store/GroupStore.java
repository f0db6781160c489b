package io.ccl4j.torch.store;

import io.ccl4j.spi.Task;
import java.util.List;

/**
 * What one group has of the store.
 *
 * @param name PyTorch's name for the group
 * @param keys the keys of the group's backend
 * @param barrier the requests with which the ranks end the making of the group
 */
public record GroupStore(String name, Keys keys, StoreTasks tasks, StoreTasks.Requests barrier) {
    public Task startBarrier() {
        return tasks.start(barrier, List::of);
    }
}
