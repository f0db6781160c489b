package io.ccl4j;

import io.ccl4j.internal.op.Transfer;
import java.util.List;

/** Turns the arguments of send and recv into transfers. */
final class Transfers {
    private Transfers() {}

    static List<Transfer> of(boolean isSend, Tensor tensor, int peer, int tag) {
        return List.of(new Transfer(isSend, tensor.open(), peer, tag));
    }

    static List<Transfer> of(boolean isSend, List<Tensor> tensors, int peer, int tag) {
        return tensors.stream()
                .map(tensor -> new Transfer(isSend, tensor.open(), peer, tag))
                .toList();
    }
}
