package io.ccl4j.cpu;

import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.IntToLongFunction;

/**
 * Bruck's all-gather, in log n steps for any n.
 *
 * <p>Each rank collects the parts in rotated order: its own first, and then those of the ranks after it. In step k,
 * rank r appends the parts that rank r + 2^k has collected so far, which doubles the number that rank r has.
 */
final class BruckAllGather {
    private BruckAllGather() {}

    /**
     * @param partSizes gives the size of each rank's part
     * @param own this rank's part, in pieces that are sent back to back
     * @param parts an empty list, to which this adds a slice of the workspace for each rank; the slices hold the ranks'
     *     parts once the task has succeeded
     */
    static Task gather(
            HostLinks links,
            Workspace workspace,
            IntToLongFunction partSizes,
            List<MemorySegment> own,
            List<MemorySegment> parts) {
        int size = links.size();
        int rank = links.rank();
        long[] starts = new long[size + 1];
        for (int i = 0; i < size; i++) starts[i + 1] = starts[i] + partSizes.applyAsLong((rank + i) % size);
        MemorySegment rotated = workspace.atLeast(starts[size]);
        long filled = 0;
        for (MemorySegment piece : own) {
            MemorySegment.copy(piece, 0, rotated, filled, piece.byteSize());
            filled += piece.byteSize();
        }
        for (int peer = 0; peer < size; peer++) {
            parts.add(rotated.asSlice(starts[(peer - rank + size) % size], partSizes.applyAsLong(peer)));
        }
        return Task.pipeline(Integer.SIZE - Integer.numberOfLeadingZeros(size - 1), 1, step -> {
            int distance = 1 << step;
            int count = Math.min(distance, size - distance);
            MemorySegment appended = rotated.asSlice(starts[distance], starts[distance + count] - starts[distance]);
            return Task.all(List.of(
                    links.sendPart(rotated.asSlice(0, starts[count]), (rank - distance + size) % size, 0),
                    links.recvPart(appended, (rank + distance) % size, 0)));
        });
    }
}
