package io.ccl4j.integration;

import io.ccl4j.CclException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;

/** One {@link Worker} for each rank. */
final class Crew implements AutoCloseable {
    static final int DEVICES = 64;

    private static final AtomicInteger NEXT_PORT = new AtomicInteger(10_000 + new Random().nextInt(15_000));

    private final Ccl4j launcher;
    private final List<Worker> workers = new ArrayList<>();

    Crew(Ccl4j launcher, int size) {
        this.launcher = launcher.set("CCL4J_EMULATOR_DEVICES", DEVICES);
        for (int rank = 0; rank < size; rank++) workers.add(new Worker(launcher));
    }

    /** A crew whose ranks have already joined a world. */
    static Crew joined(Ccl4j launcher, int size, Duration timeout) {
        var crew = new Crew(launcher, size);
        try {
            crew.init(timeout);
            return crew;
        } catch (RuntimeException | AssertionError e) {
            crew.close();
            throw e;
        }
    }

    Worker rank(int rank) {
        return workers.get(rank);
    }

    List<Integer> allBut(int absent) {
        return ranks().stream().filter(rank -> rank != absent).toList();
    }

    List<Integer> ranks() {
        return IntStream.range(0, workers.size()).boxed().toList();
    }

    /** Sends each of these ranks a job, and only then waits for them. */
    <R> List<R> on(List<Integer> ranks, Function<Worker, Worker.Reply<R>> job) {
        return start(ranks, job).stream().map(Worker.Reply::get).toList();
    }

    <R> List<Worker.Reply<R>> start(List<Integer> ranks, Function<Worker, Worker.Reply<R>> job) {
        return ranks.stream().map(workers::get).map(job).toList();
    }

    void tellAll(Worker.Chore chore) {
        on(ranks(), worker -> worker.tell(chore));
    }

    /** Leaves a new world on every desk. Rank 0 hosts its store. */
    void init(Duration timeout) {
        int port = freePort();
        on(ranks(), worker -> worker.tell(init(workers.indexOf(worker), port, timeout)));
    }

    Worker.Chore init(int rank, int port, Duration timeout) {
        int size = workers.size();
        return desk -> desk.group = ProcessGroup.builder()
                .rank(rank)
                .size(size)
                .master(Worker.LOOPBACK, port)
                .option("LOCAL_RANK", rank)
                .timeout(timeout)
                .init();
    }

    /** It is below the range from which the system picks, so no other test's socket takes it before its rank does. */
    static int freePort() {
        while (true) {
            try (Store store = Store.host(Worker.LOOPBACK, NEXT_PORT.getAndIncrement())) {
                return store.port();
            } catch (CclException _) {
                // Taken.
            }
        }
    }

    /** Kills the rank's process. Its place is empty until {@link #replace}. */
    void kill(int rank) {
        rank(rank).close();
        rank(rank).assertNoViolation();
    }

    void replace(int rank) {
        workers.set(rank, new Worker(launcher)).close();
    }

    void finish(List<Integer> ranks) {
        ranks.forEach(rank -> rank(rank).finish());
    }

    @Override
    public void close() {
        workers.forEach(Worker::close);
    }
}
