package io.ccl4j.benchmarks.jobs;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.cli.bench.BenchOperation;
import io.ccl4j.cli.bench.CheckValues;
import io.ccl4j.cli.bench.Stopwatch;
import io.ccl4j.cli.bench.Workload;
import java.io.IOException;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.DoubleSupplier;
import java.util.function.LongFunction;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;

/**
 * ccl4j's side of {@code scripts/compare}: one rank, which takes {@code MILLIS JOB...}. For each job rank 0 prints
 * {@code result JOB FIGURE}, as the programs of the peers do. Figures are microseconds unless the job says otherwise.
 */
public final class Jobs {
    /**
     * A warm-up ends when the JIT compiler, which shares the cores with the ranks, has been nearly idle for this long.
     */
    private static final Duration SETTLED = Duration.ofMillis(600);

    private static final int MOST_WARM_UPS = 12;

    /** The operations that are enqueued between two waits. */
    private static final int WINDOW = 32;

    private final ProcessGroup world;
    private final Stopwatch watch;
    private final Duration time;

    private Jobs(ProcessGroup world, Duration time) {
        this.world = world;
        this.watch = new Stopwatch(world);
        this.time = time;
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        try (ProcessGroup world = ProcessGroup.init()) {
            var jobs = new Jobs(world, Duration.ofMillis(Long.parseLong(args[0])));
            for (String job : List.of(args).subList(1, args.length)) {
                double figure = jobs.measure(List.of(job.split(":", -1)));
                if (world.rank() == 0) IO.println("result " + job + " " + figure);
            }
        }
    }

    private double measure(List<String> job) throws IOException, InterruptedException {
        String kind = job.getFirst();

        return switch (kind) {
            case "copy", "to-nz", "from-nz" -> cast(job);
            case "hollow" -> hollow(Long.parseLong(job.get(1)));
            case "enqueue" -> enqueue(Long.parseLong(job.get(1)));
            case "complete" -> time("all-reduce", job.get(1), this::zeros);
            case "binding" -> settled(() -> watch.micros(binding(job.get(1)), time, time));
            case "idle" -> idle();
            case "garbage" -> garbage(job.get(1), job.get(2));
            case "heap" -> time(job.get(1), job.get(2), this::wrapped);
            case "memory" -> extraMemory(job.get(1), job.get(2), this::zeros);
            case "heap-memory" -> extraMemory(job.get(1), job.get(2), this::wrapped);
            default -> time(kind, job.get(1), this::zeros);
        };
    }

    /** Repeats a measurement until the code that it runs has been compiled, and returns the last figure. */
    private double settled(DoubleSupplier measurement) {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        for (int warmUps = 1; ; warmUps++) {
            long compiled = compiler.getTotalCompilationTime();
            long end = System.nanoTime() + SETTLED.toNanos();
            double figure;
            do {
                figure = measurement.getAsDouble();
            } while (largest((double) Math.max(end - System.nanoTime(), 0)) > 0);
            double busyMillis = largest((double) (compiler.getTotalCompilationTime() - compiled));
            if (busyMillis < SETTLED.toMillis() / 10.0 || warmUps == MOST_WARM_UPS) return figure;
        }
    }

    private Tensor zeros(long count) {
        return world.device().zeros(DType.FLOAT32, count);
    }

    private Tensor wrapped(long count) {
        return world.device().wrap(new float[Math.toIntExact(count)]).fill(0);
    }

    private Workload workload(BenchOperation operation, String bytes, LongFunction<Tensor> zeros) {
        long count = Long.parseLong(bytes) / Float.BYTES / operation.parts(world.size());
        return new Workload(
                world, operation, new CheckValues(DType.FLOAT32, ReduceOp.SUM, world.size()), 0, count, zeros);
    }

    private double time(String name, String bytes, LongFunction<Tensor> zeros) {
        BenchOperation operation = BenchOperation.parse(name);
        try (Workload workload = workload(operation, bytes, zeros)) {
            double micros = settled(() -> watch.micros(workload::run, time, time));
            long wrong = workload.check();
            if (wrong > 0) throw new IllegalStateException(name + " left " + wrong + " wrong elements");
            return operation == BenchOperation.PING_PONG ? micros / 2 : micros;
        }
    }

    /** An all-reduce on libraries that do nothing, and so with no result to check. */
    private double hollow(long bytes) {
        try (Tensor tensor = zeros(bytes / Float.BYTES)) {
            return settled(() -> watch.micros(() -> world.allReduce(tensor), time, time));
        }
    }

    /** The caller's time to enqueue an all-reduce. */
    private double enqueue(long bytes) {
        try (Tensor tensor = zeros(bytes / Float.BYTES)) {
            Supplier<Work> call = () -> world.async().allReduce(tensor);
            return settled(() -> watch.micros(repeats -> enqueueInWindows(call, repeats), time, time));
        }
    }

    private static long enqueueInWindows(Supplier<Work> call, long repeats) {
        Work[] window = new Work[WINDOW];
        long nanos = 0;
        for (long done = 0; done < repeats; done += WINDOW) {
            int count = (int) Math.min(WINDOW, repeats - done);
            long start = System.nanoTime();
            for (int i = 0; i < count; i++) window[i] = call.get();
            nanos += System.nanoTime() - start;
            for (int i = 0; i < count; i++) window[i].await();
        }
        return nanos;
    }

    private double cast(List<String> job) {
        DType type = DType.valueOf(job.get(1).toUpperCase(Locale.ROOT));
        try (Cast cast = new Cast(job.get(0), type, Integer.parseInt(job.get(2)), Integer.parseInt(job.get(3)))) {
            double micros = settled(() -> watch.micros(cast::run, time, time));
            cast.check();
            return micros;
        }
    }

    /** A binding's loop is found by name, since JavaCPP's is not in the default build. */
    private static LongUnaryOperator binding(String className) {
        try {
            return Class.forName(className)
                    .asSubclass(LongUnaryOperator.class)
                    .getConstructor()
                    .newInstance();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("cannot load " + className, e);
        }
    }

    /** The busiest rank's percentage of a core, once the group has done something and then does nothing. */
    private double idle() throws InterruptedException {
        try (Tensor tensor = zeros(1024)) {
            world.allReduce(tensor);
        }
        return largest(Usage.idlePercent());
    }

    /** The most bytes of heap that a rank allocates for one call. A ping-pong is two calls on each rank. */
    private double garbage(String name, String bytes) {
        BenchOperation operation = BenchOperation.parse(name);
        int calls = operation == BenchOperation.PING_PONG ? 2 : 1;
        try (Workload workload = workload(operation, bytes, this::zeros)) {
            return largest(settled(() -> Usage.allocatedBytes(workload::run))) / calls;
        }
    }

    /** The most MiB that a rank takes beside its tensors. This must be the first job of its process. */
    private double extraMemory(String name, String bytes, LongFunction<Tensor> zeros) throws IOException {
        // The JIT compiler takes tens of MiB while it works, so it does that on a small size first.
        var _ = time(name, String.valueOf(1 << 20), zeros);
        try (Workload workload = workload(BenchOperation.parse(name), bytes, zeros)) {
            return largest(Usage.peakMebibytes(() -> {
                for (int i = 0; i < 3; i++) workload.run();
            }));
        }
    }

    private double largest(double figure) {
        return watch.gather(Double.doubleToLongBits(figure)).stream()
                .mapToDouble(Double::longBitsToDouble)
                .max()
                .orElseThrow();
    }
}
