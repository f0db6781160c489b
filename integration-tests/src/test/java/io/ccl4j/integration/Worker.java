package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.CclException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * A JVM that runs the jobs it is sent, one after another, so that a test can steer a rank step by step and reuse it.
 */
final class Worker implements AutoCloseable {
    static final String LOOPBACK = "127.0.0.1";

    private static final Duration PATIENCE = Duration.ofMinutes(3);

    private final Store mail = Store.host(LOOPBACK, 0);
    private final Ccl4j.Running running;
    private int jobs;

    /** What a worker keeps from one job to the next. */
    static final class Desk {
        ProcessGroup group;
        ProcessGroup subgroup;
        Tensor tensor;
        final List<CompletableFuture<?>> background = new ArrayList<>();
    }

    /** It must capture only values, and not the test. */
    interface Job<R> extends Serializable {
        R run(Desk desk) throws Exception;
    }

    interface Chore extends Serializable {
        void run(Desk desk) throws Exception;
    }

    interface Reply<R> {
        /** Fails if the job threw, or its JVM has died or hangs. */
        R get(Duration limit);

        default R get() {
            return get(PATIENCE);
        }
    }

    private record Answer(Object value, Throwable thrown) implements Serializable {}

    Worker(Ccl4j launcher) {
        running = launcher.start(Worker.class, String.valueOf(mail.port()));
    }

    public static void main(String[] arguments) {
        var desk = new Desk();
        try (Store mail = Store.connect(LOOPBACK, Integer.parseInt(arguments[0]))) {
            for (int number = 0; ; number++) {
                Job<?> job = (Job<?>) decode(mail.get("job" + number, Duration.ofMinutes(20)));
                if (job == null) return;
                mail.set("answer" + number, encode(answer(job, desk)));
            }
        }
    }

    private static Answer answer(Job<?> job, Desk desk) {
        try {
            return new Answer(job.run(desk), null);
        } catch (Exception | AssertionError e) {
            return new Answer(null, e);
        }
    }

    @SuppressWarnings("unchecked")
    <R> Reply<R> ask(Job<R> job) {
        int number = jobs++;
        mail.set("job" + number, encode(job));
        return limit -> (R) await("answer" + number, limit);
    }

    Reply<Void> tell(Chore chore) {
        return ask(desk -> {
            chore.run(desk);
            return null;
        });
    }

    /** For a chore that must throw. */
    Reply<Failure> expectFailure(Chore chore) {
        return ask(desk -> {
            try {
                chore.run(desk);
            } catch (CclException e) {
                return new Failure(e, System.nanoTime());
            }
            throw new AssertionError("nothing was thrown");
        });
    }

    /** The processes of a Linux host share the clock of {@link System#nanoTime()}. */
    record Failure(CclException thrown, long nanoTime) implements Serializable {
        Duration since(long start) {
            return Duration.ofNanos(nanoTime - start);
        }
    }

    private Object await(String key, Duration limit) {
        long deadline = System.nanoTime() + limit.toNanos();
        while (!mail.await(Duration.ofMillis(500), key)) {
            if (!running.process().isAlive()) throw new AssertionError("the JVM has died:\n" + output());
            if (System.nanoTime() - deadline < 0) continue;
            signal("QUIT");
            pause(Duration.ofSeconds(2));
            throw new AssertionError("no answer after " + limit + ":\n" + output());
        }
        Answer answer = (Answer) decode(mail.get(key));
        if (answer.thrown != null) throw new AssertionError("a worker threw " + answer.thrown, answer.thrown);
        return answer.value;
    }

    /** Takes a name such as {@code STOP}. */
    void signal(String name) {
        try {
            String command = "kill -s " + name + " " + running.process().pid();
            assertThat(new ProcessBuilder("sh", "-c", command)
                            .start()
                            .onExit()
                            .join()
                            .exitValue())
                    .as(command)
                    .isZero();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    String output() {
        return running.output();
    }

    /** Lets {@code main} return, and asserts that the JVM then ends well and the emulator had no complaint. */
    void finish() {
        mail.set("job" + jobs++, encode(null));
        running.await().succeeded();
        assertNoViolation();
    }

    void assertNoViolation() {
        assertThat(output().lines()).noneMatch(line -> line.contains("VIOLATION"));
    }

    /** Kills the JVM with SIGKILL. */
    @Override
    public void close() {
        running.close();
        mail.close();
    }

    /** Waits for something that another process is about to do. */
    static void await(BooleanSupplier condition) {
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (!condition.getAsBoolean()) {
            assertThat(deadline - System.nanoTime()).as("time left to wait").isPositive();
            pause(Duration.ofMillis(100));
        }
    }

    static void pause(Duration duration) {
        try {
            Thread.sleep(duration);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError(e);
        }
    }

    private static byte[] encode(Object value) {
        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) {
            out.writeObject(value);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    private static Object decode(byte[] bytes) {
        try (var in = new ObjectInputStream(new ByteArrayInputStream(bytes))) {
            return in.readObject();
        } catch (IOException | ClassNotFoundException e) {
            throw new IllegalStateException(e);
        }
    }
}
