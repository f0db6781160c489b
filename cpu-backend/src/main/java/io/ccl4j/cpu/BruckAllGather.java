package io.ccl4j.cpu;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Bruck's all-gather, in log n steps for any n.
 *
 * <p>A rank keeps a row of parts that starts with its own and goes on with those of the ranks after it. In step k it
 * appends the row of the rank 2^k places on, which doubles its own.
 */
final class BruckAllGather {
    private BruckAllGather() {}

    /**
     * @param sized for each rank, any buffer of the size of its part
     * @param parts is given each rank's part in the workspace, which is there once the task has succeeded
     */
    static Task gather(
            HostLinks links,
            Workspace workspace,
            List<MemorySegment> sized,
            MemorySegment own,
            List<MemorySegment> parts) {
        int size = links.size();
        int rank = links.rank();
        long[] starts = new long[size + 1];
        for (int i = 0; i < size; i++)
            starts[i + 1] = starts[i] + sized.get((rank + i) % size).byteSize();
        MemorySegment row = workspace.atLeast(starts[size]).copyFrom(own);
        for (int peer = 0; peer < size; peer++) {
            parts.add(row.asSlice(
                    starts[(peer - rank + size) % size], sized.get(peer).byteSize()));
        }
        return Task.pipeline(Integer.SIZE - Integer.numberOfLeadingZeros(size - 1), 1, step -> {
            int distance = 1 << step;
            int count = Math.min(distance, size - distance);
            MemorySegment appended = row.asSlice(starts[distance], starts[distance + count] - starts[distance]);
            return Task.all(List.of(
                    links.sendPart(row.asSlice(0, starts[count]), (rank - distance + size) % size, 0),
                    links.recvPart(appended, (rank + distance) % size, 0)));
        });
    }
}
