package io.ccl4j.torch.store;

import io.ccl4j.CclException;
import io.ccl4j.spi.Task;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;

/** Runs one group's requests to the store, which block, as tasks, which do not. The operation keeps the deadline. */
public final class StoreTasks {
    public interface Requests {
        void run() throws IOException;
    }

    private final ExecutorService threads = Executors.newThreadPerTaskExecutor(
            Thread.ofVirtual().name("ccl4j-torch-store").factory());

    /** {@code awaited} tells whose keys the requests are waiting for. */
    public Task start(Requests requests, Supplier<List<Integer>> awaited) {
        try {
            return new Polled(
                    threads.submit(() -> {
                        requests.run();
                        return true;
                    }),
                    awaited);
        } catch (RejectedExecutionException closed) {
            throw closed();
        }
    }

    /** Interrupts the requests. */
    public void close() {
        threads.shutdownNow();
    }

    private static CclException closed() {
        return new CclException("the group has failed or closed");
    }

    private record Polled(Future<?> future, Supplier<List<Integer>> ranks) implements Task {
        @Override
        public Progress advance() {
            return switch (future.state()) {
                case RUNNING -> Progress.IDLE;
                case SUCCESS -> Progress.DONE;
                case CANCELLED -> throw closed();
                case FAILED -> {
                    Throwable cause = future.exceptionNow();
                    throw cause instanceof CclException known
                            ? known
                            : new CclException(String.valueOf(cause.getMessage()), cause);
                }
            };
        }

        @Override
        public List<Integer> awaited() {
            return ranks.get();
        }
    }
}
