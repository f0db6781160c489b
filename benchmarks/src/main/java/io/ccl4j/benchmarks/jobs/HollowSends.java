package io.ccl4j.benchmarks.jobs;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;

/** Half a round trip between two devices on the hollow libraries, in each of the ways in which programs send. */
final class HollowSends {
    private enum Way {
        BLOCKING,
        /** Blocking calls, in a group that another thread has used before. */
        SECOND_THREAD,
        /** Async calls that are awaited at once. */
        ASYNC,
        /** Blocking calls of a virtual thread. */
        VIRTUAL
    }

    private final ProcessGroup world;
    private final Passes passes;
    private final int peer;
    private final long bytes;
    private final Way way;
    private final int waiting;

    /** The job is {@code BYTES:WAY:WAITING}, where each rank keeps {@code WAITING} receives with other tags posted. */
    HollowSends(Passes passes, List<String> job) {
        this.passes = passes;
        world = passes.world();
        peer = 1 - world.rank();
        bytes = Long.parseLong(job.get(0));
        way = Way.valueOf(job.get(1).toUpperCase(Locale.ROOT).replace('-', '_'));
        waiting = Integer.parseInt(job.get(2));
    }

    double[] micros() {
        if (way == Way.SECOND_THREAD)
            CompletableFuture.runAsync(world::barrier, Thread.ofPlatform()::start)
                    .join();
        if (way != Way.VIRTUAL) return measure();
        return CompletableFuture.supplyAsync(this::measure, Thread::startVirtualThread)
                .join();
    }

    private double[] measure() {
        try (Tensor tensor = world.device().zeros(DType.FLOAT32, bytes / Float.BYTES);
                Tensor unused = tensor.copy()) {
            List<Work> receives = IntStream.rangeClosed(1, waiting)
                    .mapToObj(tag -> world.async().recv(unused, peer, tag))
                    .toList();
            LongUnaryOperator roundTrips =
                    Passes.backToBack(way == Way.ASYNC ? () -> asyncRoundTrip(tensor) : () -> roundTrip(tensor));
            double[] micros = passes.micros(calls -> roundTrips.applyAsLong(calls) / 2);
            for (Work receive : receives) {
                if (!receive.cancel()) throw new IllegalStateException(receive + " has not been waiting");
            }
            // A rank that left now would fail the receives that its peer has yet to cancel.
            world.barrier();
            return micros;
        }
    }

    private void roundTrip(Tensor tensor) {
        if (peer == 1) world.send(tensor, peer);
        world.recv(tensor, peer);
        if (peer == 0) world.send(tensor, peer);
    }

    private void asyncRoundTrip(Tensor tensor) {
        if (peer == 1) world.async().send(tensor, peer).await();
        world.async().recv(tensor, peer).await();
        if (peer == 0) world.async().send(tensor, peer).await();
    }
}
