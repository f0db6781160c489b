package io.ccl4j.benchmarks.jobs;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.LongUnaryOperator;

/**
 * ccl4j's side of {@code scripts/compare}: one rank, which takes {@code WARM_UP_MILLIS MILLIS JOB}. Rank 0 prints
 * {@code result JOB FIGURE} for each pass, as the programs of the peers do. Figures are microseconds unless the job
 * says otherwise.
 */
public final class Jobs {
    /** The operations that are enqueued between two waits. */
    private static final int WINDOW = 32;

    private static final int CALLS_FOR_GARBAGE = 20_000;
    private static final int CALLS_FOR_MEMORY = 2;

    private final ProcessGroup world;
    private final Passes passes;

    private Jobs(ProcessGroup world, Duration warmUp, Duration time) {
        this.world = world;
        this.passes = new Passes(world, warmUp, time);
    }

    public static void main(String[] args) throws InterruptedException {
        try (ProcessGroup world = ProcessGroup.init()) {
            var jobs = new Jobs(world, millis(args[0]), millis(args[1]));
            for (double figure : jobs.measure(List.of(args[2].split(":", -1)))) {
                if (world.rank() == 0) IO.println("result " + args[2] + " " + figure);
            }
        }
    }

    /** Whether the job is timed in {@link Passes}, and so can take {@link Turns} with another. */
    public static boolean hasPasses(String job) {
        return !job.matches("(after:\\d+:)?(first|idle|garbage|memory)(:.*)?");
    }

    private static Duration millis(String number) {
        return Duration.ofMillis(Long.parseLong(number));
    }

    private double[] measure(List<String> job) throws InterruptedException {
        List<String> rest = job.subList(1, job.size());
        return switch (job.getFirst()) {
            case "first" -> new double[] {firstCalls(Long.parseLong(job.get(1)), job.subList(2, job.size()))};
            case "after" -> new Jobs(world, millis(job.get(1)), passes.time()).measure(job.subList(2, job.size()));
            case "hollow", "complete", "enqueue" -> onDevice(job.getFirst(), Long.parseLong(job.get(1)));
            case "hollow-send" -> new HollowSends(passes, rest).micros();
            case "binding" -> passes.micros(binding(job.get(1)));
            case "idle" -> new double[] {idlePercent()};
            case "garbage" -> new double[] {garbageBytes(rest)};
            case "memory" -> new double[] {extraMebibytes(rest)};
            default -> onHost(job);
        };
    }

    private HostWork work(List<String> job) {
        if (!List.of("copy", "to-nz", "from-nz").contains(job.getFirst())) return new Transfer(world, job);
        DType type = DType.valueOf(job.get(1).toUpperCase(Locale.ROOT));
        return new Cast(job.getFirst(), type, Integer.parseInt(job.get(2)), Integer.parseInt(job.get(3)));
    }

    /** The barrier keeps a rank's wait for another's rewriting out of the timed call. */
    private double[] onHost(List<String> job) {
        try (HostWork work = work(job)) {
            Runnable barrier = world::barrier;
            double[] micros = passes.micros(calls -> work.nanos(calls, barrier) / work.operationsInCall());
            work.check();
            return micros;
        }
    }

    /** The total time of this process's first calls. No barrier comes between them, since it would warm their path. */
    private double firstCalls(long calls, List<String> job) {
        try (HostWork work = work(job)) {
            long nanos = passes.largest(work.nanos(calls, () -> {}));
            work.check();
            return nanos / 1e3;
        }
    }

    /** An all-reduce, to its completion or only enqueued. The hollow libraries give no result to check. */
    private double[] onDevice(String kind, long bytes) {
        try (Tensor tensor = world.device().zeros(DType.FLOAT32, bytes / Float.BYTES)) {
            double[] micros = passes.micros(
                    kind.equals("enqueue")
                            ? calls -> enqueueInWindows(tensor, calls)
                            : Passes.backToBack(() -> world.allReduce(tensor)));
            if (!kind.equals("hollow")) checkAllReduce(tensor);
            return micros;
        }
    }

    private void checkAllReduce(Tensor tensor) {
        world.allReduce(tensor.fill(1));
        for (float sum : tensor.toFloatArray()) {
            if (sum != world.size()) throw new IllegalStateException("all-reduce of ones gave " + sum);
        }
    }

    private long enqueueInWindows(Tensor tensor, long calls) {
        Work[] window = new Work[WINDOW];
        long nanos = 0;
        for (long done = 0; done < calls; done += WINDOW) {
            int count = (int) Math.min(WINDOW, calls - done);
            long start = System.nanoTime();
            for (int i = 0; i < count; i++) window[i] = world.async().allReduce(tensor);
            nanos += System.nanoTime() - start;
            for (int i = 0; i < count; i++) window[i].await();
        }
        return nanos;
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
    private double idlePercent() throws InterruptedException {
        try (Tensor tensor = world.device().zeros(DType.FLOAT32, 1024)) {
            world.allReduce(tensor);
        }
        return 100.0 * passes.largest(Usage.busyWhileIdle().toNanos()) / Usage.WATCHING.toNanos();
    }

    /** The most bytes of heap that a rank allocates for one operation. */
    private double garbageBytes(List<String> job) {
        try (HostWork work = work(job)) {
            LongUnaryOperator pass = Passes.backToBack(work::call);
            var _ = passes.warmUp(pass);
            long before = Usage.allocatedBytes();
            var _ = pass.applyAsLong(CALLS_FOR_GARBAGE);
            long bytes = passes.largest(Usage.allocatedBytes() - before);
            work.check();
            return (double) bytes / CALLS_FOR_GARBAGE / work.operationsInCall();
        }
    }

    /**
     * The MiB that a rank takes beside its tensors, on average. The first call moves shares of mapped pages from one
     * rank to the other, so the peaks of the ranks add up only after it.
     */
    private double extraMebibytes(List<String> job) {
        // The JIT compiler takes tens of MiB while it works, so it does that on a small size first.
        try (HostWork small = work(List.of(job.getFirst(), String.valueOf(1 << 20), job.getLast()))) {
            var _ = passes.warmUp(Passes.backToBack(small::call));
        }
        try (HostWork work = work(job)) {
            work.rewrite();
            world.barrier();
            long before = passes.sum(Usage.pssKibibytes());
            work.call();
            world.barrier();
            long peak = passes.sum(Usage.peakPssKibibytes(() -> work.nanos(CALLS_FOR_MEMORY, world::barrier)));
            work.check();
            return (peak - before) / 1024.0 / world.size();
        }
    }
}
