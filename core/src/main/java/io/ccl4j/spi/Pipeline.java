package io.ccl4j.spi;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** Tasks that start in order, a few at a time. Task i takes over the slot of task i - depth. */
final class Pipeline implements Task {
    private final long count;
    private final LongFunction<Task> start;

    /** This is a list, since stores into an array of an interface type make the JIT compiler discard its code. */
    private final List<@Nullable Task> slots;

    private long started;
    private long finished;

    Pipeline(long count, int depth, LongFunction<Task> start) {
        if (depth < 1) throw new IllegalArgumentException("the depth must be at least 1, but is " + depth);
        this.count = count;
        this.start = start;
        this.slots = new ArrayList<@Nullable Task>(Collections.<@Nullable Task>nCopies(depth, null));
        refill();
    }

    @Override
    public Progress advance() {
        boolean moved = false;
        for (int slot = 0; slot < slots.size(); slot++) {
            Task task = slots.get(slot);
            Progress progress = task == null ? Progress.IDLE : task.advance();
            moved |= progress != Progress.IDLE;
            if (progress == Progress.DONE) {
                slots.set(slot, null);
                finished++;
            }
        }
        refill();
        return finished >= count ? Progress.DONE : moved ? Progress.MOVED : Progress.IDLE;
    }

    @Override
    public List<Integer> awaited() {
        return new AllOf(slots.stream()
                        .filter(Objects::nonNull)
                        .map(Objects::requireNonNull)
                        .toList())
                .awaited();
    }

    private void refill() {
        while (started < count && slots.get((int) (started % slots.size())) == null) {
            slots.set((int) (started % slots.size()), start.apply(started));
            started++;
        }
    }
}
