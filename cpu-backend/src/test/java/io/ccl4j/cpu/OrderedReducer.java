package io.ccl4j.cpu;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.spi.Reducer;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A reduction of ints in which each step depends on the order of its operands, so that only a fold in rank order gives
 * the expected result. Its partial results are twice as wide as its values, like those of a narrow float.
 */
final class OrderedReducer implements Reducer {
    @Override
    public void fold(MemorySegment out, List<MemorySegment> inputs) {
        for (long i = 0; i < out.byteSize() / Integer.BYTES; i++) {
            int result = 0;
            for (MemorySegment input : inputs) result = 31 * result + input.getAtIndex(JAVA_INT, i);
            out.setAtIndex(JAVA_INT, i, result);
        }
    }

    @Override
    public boolean canAccumulate() {
        return true;
    }

    @Override
    public long partialBytes(long bytes) {
        return 2 * bytes;
    }

    @Override
    public void accumulate(MemorySegment out, MemorySegment before, MemorySegment input, int index, int count) {
        long bytes = input.byteSize();
        boolean isLast = index == count - 1;
        assertThat(before.byteSize()).isEqualTo(index == 1 ? bytes : partialBytes(bytes));
        assertThat(out.byteSize()).isEqualTo(isLast ? bytes : partialBytes(bytes));
        for (long i = 0; i < bytes / Integer.BYTES; i++) {
            long soFar = index == 1 ? before.getAtIndex(JAVA_INT, i) : before.getAtIndex(JAVA_LONG_UNALIGNED, i);
            long result = 31 * soFar + input.getAtIndex(JAVA_INT, i);
            if (isLast) out.setAtIndex(JAVA_INT, i, (int) result);
            else out.setAtIndex(JAVA_LONG_UNALIGNED, i, result);
        }
    }
}
