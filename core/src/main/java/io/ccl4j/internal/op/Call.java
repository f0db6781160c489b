package io.ccl4j.internal.op;

import java.util.List;

/**
 * A checked point-to-point call, whose tensors are held.
 *
 * @param batched whether the transfers run side by side, and not one after another
 */
public record Call(List<Transfer> transfers, boolean batched) {
    @Override
    public String toString() {
        return batched ? "batch" : transfers.getFirst().toString();
    }
}
