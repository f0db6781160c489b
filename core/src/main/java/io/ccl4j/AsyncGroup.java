package io.ccl4j;

import io.ccl4j.internal.group.Group;
import java.util.List;

/** The operations of a {@link ProcessGroup}, each of which checks its arguments, starts, and waits for no peer. */
public final class AsyncGroup {
    private final Group group;

    AsyncGroup(Group group) {
        this.group = group;
    }

    /** Like {@link #send(Tensor, int, int)}, with tag 0. */
    public Work send(Tensor tensor, int to) {
        return send(tensor, to, 0);
    }

    /** Starts {@link ProcessGroup#send(Tensor, int, int)}. */
    public Work send(Tensor tensor, int to, int tag) {
        return group.submit(Transfers.of(true, tensor, to, tag), false, true);
    }

    /** Like {@link #send(List, int, int)}, with tag 0. */
    public Work send(List<Tensor> tensors, int to) {
        return send(tensors, to, 0);
    }

    /** Starts {@link ProcessGroup#send(List, int, int)}. */
    public Work send(List<Tensor> tensors, int to, int tag) {
        return group.submit(Transfers.of(true, tensors, to, tag), false, true);
    }

    /** Like {@link #recv(Tensor, int, int)}, with tag 0. */
    public Work recv(Tensor tensor, int from) {
        return recv(tensor, from, 0);
    }

    /** Starts {@link ProcessGroup#recv(Tensor, int, int)}. */
    public Work recv(Tensor tensor, int from, int tag) {
        return group.submit(Transfers.of(false, tensor, from, tag), false, true);
    }

    /** Like {@link #recv(List, int, int)}, with tag 0. */
    public Work recv(List<Tensor> tensors, int from) {
        return recv(tensors, from, 0);
    }

    /** Starts {@link ProcessGroup#recv(List, int, int)}. */
    public Work recv(List<Tensor> tensors, int from, int tag) {
        return group.submit(Transfers.of(false, tensors, from, tag), false, true);
    }
}
