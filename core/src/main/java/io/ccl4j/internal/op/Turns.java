package io.ccl4j.internal.op;

import io.ccl4j.spi.Task;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs operations one after another, in the order of submission. One that waits for its turn helps the one ahead. */
public final class Turns {
    private final Queue<Operation> line = new ConcurrentLinkedQueue<>();

    public Execution enqueue(Operation operation, Supplier<Task> start) {
        line.add(operation);
        return new Execution() {
            private @Nullable Task task;

            @Override
            public Progress advance() {
                if (task == null) {
                    Operation first = line.peek();
                    if (first != null && !first.equals(operation)) {
                        return first.advance(false) == Progress.IDLE ? Progress.IDLE : Progress.MOVED;
                    }
                    task = start.get();
                }
                Progress progress = task.advance();
                if (progress == Progress.DONE) line.remove(operation);
                return progress;
            }

            @Override
            public List<Integer> awaited() {
                return task == null ? List.of() : task.awaited();
            }

            @Override
            public void abandon() {
                line.remove(operation);
            }
        };
    }
}
