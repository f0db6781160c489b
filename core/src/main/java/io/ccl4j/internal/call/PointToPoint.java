package io.ccl4j.internal.call;

import java.util.List;

/**
 * A checked call of sends and receives with other ranks, whose tensors are held.
 *
 * @param batched whether the transfers run side by side, and not one after another
 */
public record PointToPoint(List<Transfer> transfers, boolean batched) {
    @Override
    public String toString() {
        return batched ? "batch" : transfers.getFirst().toString();
    }
}
