package io.ccl4j.cpu;

import io.ccl4j.spi.Task;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.LongFunction;

/**
 * Receives numbered chunks, and passes each on once it has arrived, in order. A few chunks are in flight at a time, so
 * that a rank has work left when a peer loses its core for a moment. A link delivers in order too, so only the oldest
 * receive and the oldest send are polled.
 */
final class Relay implements Task {
    /** A chunk's receive starts once the chunk this far before it has been sent, so it can take over that one's memory. */
    static final int CHUNKS_IN_FLIGHT = 4;

    private final long count;
    private final LongFunction<Task> receive;
    private final LongFunction<Task> send;
    private final ArrayDeque<Task> receives = new ArrayDeque<>();
    private final ArrayDeque<Task> sends = new ArrayDeque<>();
    private long posted;

    /** Each function starts the messages of a chunk, or returns {@link Task#done()} if there are none. */
    Relay(long count, LongFunction<Task> receive, LongFunction<Task> send) {
        this.count = count;
        this.receive = receive;
        this.send = send;
        postReceives();
    }

    @Override
    public Progress advance() {
        Progress receiving = advanceOldest(receives);
        if (receiving == Progress.DONE) sends.add(send.apply(posted - receives.size() - 1));
        Progress sending = advanceOldest(sends);
        postReceives();
        if (receives.isEmpty() && sends.isEmpty()) return Progress.DONE;
        return receiving == Progress.IDLE && sending == Progress.IDLE ? Progress.IDLE : Progress.MOVED;
    }

    @Override
    public List<Integer> awaited() {
        Task oldest = sends.isEmpty() ? receives.peek() : sends.peek();
        return oldest == null ? List.of() : oldest.awaited();
    }

    private void postReceives() {
        while (posted < count && receives.size() + sends.size() < CHUNKS_IN_FLIGHT)
            receives.add(receive.apply(posted++));
    }

    private static Progress advanceOldest(ArrayDeque<Task> messages) {
        Progress progress =
                messages.isEmpty() ? Progress.IDLE : messages.getFirst().advance();
        if (progress == Progress.DONE) messages.removeFirst();
        return progress;
    }
}
