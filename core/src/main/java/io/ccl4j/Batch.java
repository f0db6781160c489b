package io.ccl4j;

import io.ccl4j.internal.call.CallMode;
import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.group.Group;
import java.util.ArrayList;
import java.util.List;

/**
 * Sends and receives that do not wait for each other, as an exchange or a ring needs. One thread builds a batch.
 *
 * <p>Its messages match like any others, so a peer may answer with a batch or with plain calls. A batch may
 * send to its own rank, and may receive into a tensor that it sends: the old values go out.
 */
public final class Batch {
    private record Entry(boolean isSend, Tensor tensor, int peer, int tag) {}

    private final Group group;
    private final CallMode mode;
    private final List<Entry> entries = new ArrayList<>();

    Batch(Group group, CallMode mode) {
        this.group = group;
        this.mode = mode;
    }

    /** Like {@link #send(Tensor, int, int)}, with tag 0. */
    public Batch send(Tensor tensor, int to) {
        return send(tensor, to, 0);
    }

    /** Adds a send. */
    public Batch send(Tensor tensor, int to, int tag) {
        return add(true, List.of(tensor), to, tag);
    }

    /** Like {@link #send(List, int, int)}, with tag 0. */
    public Batch send(List<Tensor> tensors, int to) {
        return send(tensors, to, 0);
    }

    /** Adds a send for each tensor. */
    public Batch send(List<Tensor> tensors, int to, int tag) {
        return add(true, tensors, to, tag);
    }

    /** Like {@link #recv(Tensor, int, int)}, with tag 0. */
    public Batch recv(Tensor tensor, int from) {
        return recv(tensor, from, 0);
    }

    /** Adds a receive. */
    public Batch recv(Tensor tensor, int from, int tag) {
        return add(false, List.of(tensor), from, tag);
    }

    /** Like {@link #recv(List, int, int)}, with tag 0. */
    public Batch recv(List<Tensor> tensors, int from) {
        return recv(tensors, from, 0);
    }

    /** Adds a receive for each tensor. */
    public Batch recv(List<Tensor> tensors, int from, int tag) {
        return add(false, tensors, from, tag);
    }

    /** Checks every entry, and then starts them all. A batch can be submitted again, and an empty one does nothing. */
    public Work submit() {
        List<Transfer> transfers = entries.stream()
                .map(entry -> new Transfer(entry.isSend, entry.tensor.open(), entry.peer, entry.tag))
                .toList();
        return group.transfers(transfers, true, mode).run();
    }

    private Batch add(boolean isSend, List<Tensor> tensors, int peer, int tag) {
        for (Tensor tensor : List.copyOf(tensors)) entries.add(new Entry(isSend, tensor, peer, tag));
        return this;
    }
}
