package io.ccl4j.internal.call;

import io.ccl4j.internal.op.Subject;
import java.util.List;

/**
 * A checked call of sends and receives with other ranks, whose tensors are held.
 *
 * @param batched whether the transfers run side by side, and not one after another
 */
public record PointToPoint(List<Transfer> transfers, boolean batched) {
    public Subject subject() {
        long bytes = 0;
        for (int i = 0; i < transfers.size(); i++)
            bytes += transfers.get(i).view().byteSize();
        return batched ? new Subject("batch", bytes) : transfers.get(0).subject(bytes);
    }
}
