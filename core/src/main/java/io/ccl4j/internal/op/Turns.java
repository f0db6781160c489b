package io.ccl4j.internal.op;

import io.ccl4j.spi.Task;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs operations one after another, in the order of submission. One that waits for its turn helps the one that has it. */
public final class Turns {
    private final AtomicReference<@Nullable Operation> last = new AtomicReference<>();
    private final AtomicReference<@Nullable Operation> current = new AtomicReference<>();

    public Execution enqueue(Operation operation, Supplier<Task> start) {
        return new Turn(operation, last.getAndSet(operation), start);
    }

    private final class Turn implements Execution {
        private final Operation operation;
        private final Supplier<Task> start;
        private @Nullable Operation ahead;
        private @Nullable Task task;

        Turn(Operation operation, @Nullable Operation ahead, Supplier<Task> start) {
            this.operation = operation;
            this.ahead = ahead;
            this.start = start;
        }

        @Override
        public Progress advance() {
            if (task == null) {
                if (ahead != null && !ahead.hasSucceeded()) return help();
                ahead = null;
                task = start.get();
                // A blocking call polls for itself, and may have memory that no other thread can touch.
                if (operation.isAsync()) current.setRelease(operation);
            }
            Progress progress = task.advance();
            if (progress == Progress.DONE) leave();
            return progress;
        }

        @Override
        public List<Integer> awaited() {
            return task == null ? List.of() : task.awaited();
        }

        @Override
        public void abandon() {
            ahead = null;
            leave();
        }

        /** Forgets the operation, whose tensors may be waiting to become unreachable. */
        private void leave() {
            if (task != null) current.setRelease(null);
            last.compareAndSet(operation, null);
        }

        private Progress help() {
            Operation first = current.getAcquire();
            return first == null || first.advance(false) == Progress.IDLE ? Progress.IDLE : Progress.MOVED;
        }
    }
}
