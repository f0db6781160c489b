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
        VIRTUAL,
        /** Blocking calls, with another tag in each round trip, as a server has one for each request. */
        NEW_TAGS,
        ASYNC_NEW_TAGS
    }

    private final ProcessGroup world;
    private final Passes passes;
    private final int peer;
    private final long bytes;
    private final Way way;
    private final int waiting;
    private final String waitingKind;
    private int latestTag;

    /**
     * The job is {@code BYTES:WAY:WAITING}, where each rank keeps {@code WAITING} receives with other tags posted. If
     * {@code :sends} follows, they are sends, and with {@code :any} they are receives from any rank.
     */
    HollowSends(Passes passes, List<String> job) {
        this.passes = passes;
        world = passes.world();
        peer = 1 - world.rank();
        bytes = Long.parseLong(job.get(0));
        way = Way.valueOf(job.get(1).toUpperCase(Locale.ROOT).replace('-', '_'));
        waiting = Integer.parseInt(job.get(2));
        waitingKind = job.size() > 3 ? job.get(3) : "receives";
        latestTag = waiting;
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
            List<Work> unmatched = IntStream.rangeClosed(1, waiting)
                    .mapToObj(tag -> postUnmatched(unused, tag))
                    .toList();
            LongUnaryOperator roundTrips = Passes.backToBack(
                    switch (way) {
                        case BLOCKING, SECOND_THREAD, VIRTUAL -> () -> roundTrip(tensor, 0);
                        case ASYNC -> () -> asyncRoundTrip(tensor, 0);
                        case NEW_TAGS -> () -> roundTrip(tensor, nextTag());
                        case ASYNC_NEW_TAGS -> () -> asyncRoundTrip(tensor, nextTag());
                    });
            double[] micros = passes.micros(calls -> roundTrips.applyAsLong(calls) / 2);
            for (Work work : unmatched) {
                if (!work.cancel()) throw new IllegalStateException(work + " has not been waiting");
            }
            // A rank that left now would fail the calls that its peer has yet to cancel.
            world.barrier();
            return micros;
        }
    }

    private Work postUnmatched(Tensor tensor, int tag) {
        return switch (waitingKind) {
            case "receives" -> world.async().recv(tensor, peer, tag);
            case "any" -> world.async().recvAny(tensor, tag);
            case "sends" -> world.async().send(tensor, peer, tag);
            default -> throw new IllegalArgumentException("no waiting calls are named " + waitingKind);
        };
    }

    private int nextTag() {
        latestTag = latestTag == Integer.MAX_VALUE ? waiting + 1 : latestTag + 1;
        return latestTag;
    }

    private void roundTrip(Tensor tensor, int tag) {
        if (peer == 1) world.send(tensor, peer, tag);
        world.recv(tensor, peer, tag);
        if (peer == 0) world.send(tensor, peer, tag);
    }

    private void asyncRoundTrip(Tensor tensor, int tag) {
        if (peer == 1) world.async().send(tensor, peer, tag).await();
        world.async().recv(tensor, peer, tag).await();
        if (peer == 0) world.async().send(tensor, peer, tag).await();
    }
}
