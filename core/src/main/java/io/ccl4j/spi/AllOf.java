package io.ccl4j.spi;

import java.util.ArrayList;
import java.util.List;

/** Tasks that run side by side. */
final class AllOf implements Task {
    /** It has no state to change, so all threads share it. */
    static final Task NONE = new AllOf(List.of());

    private final List<Task> running;

    AllOf(List<? extends Task> tasks) {
        running = new ArrayList<>(tasks);
    }

    @Override
    public Progress advance() {
        boolean moved = false;
        int kept = 0;
        for (int i = 0; i < running.size(); i++) {
            Task task = running.get(i);
            Progress progress = task.advance();
            moved |= progress != Progress.IDLE;
            if (progress != Progress.DONE) running.set(kept++, task);
        }
        while (running.size() > kept) running.removeLast();
        return kept == 0 ? Progress.DONE : moved ? Progress.MOVED : Progress.IDLE;
    }

    @Override
    public List<Integer> awaited() {
        return running.stream()
                .flatMap(task -> task.awaited().stream())
                .distinct()
                .sorted()
                .toList();
    }
}
