package io.ccl4j.cli.bench;

import java.time.Duration;
import java.util.List;

/** Checked options: the operations, the sizes in bytes, and the time to give to each size. */
record BenchPlan(List<BenchOperation> operations, List<Long> sizes, CheckValues values, int root, Duration time) {
    /**
     * The number of elements in one part, for each size. Sizes are rounded down to equal parts of at least one element.
     */
    List<Long> counts(BenchOperation operation) {
        if (operation == BenchOperation.BARRIER) return List.of(0L);
        long unit = (long) operation.parts(values.ranks()) * values.type().byteSize();
        return sizes.stream().map(size -> Math.max(1, size / unit)).distinct().toList();
    }
}
