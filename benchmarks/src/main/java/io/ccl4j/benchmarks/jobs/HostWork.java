package io.ccl4j.benchmarks.jobs;

import io.ccl4j.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** A call on tensors of the host, which are overwritten before each timed call, as a program's would be. */
public abstract class HostWork implements AutoCloseable {
    private final List<Tensor> tensors = new ArrayList<>();
    private final List<MemorySegment> buffers = new ArrayList<>();
    private int turn;

    public abstract void call();

    /** Makes one call on known values, and throws if its result is wrong. */
    abstract void check();

    /** A round trip is one call of two operations. */
    int operationsInCall() {
        return 1;
    }

    /** Takes over a tensor, which is then rewritten and closed with the others. */
    final Tensor own(Tensor tensor) {
        tensors.add(tensor);
        buffers.add(tensor.segment());
        return tensor;
    }

    /** These bytes make ordinary numbers in every floating-point type, so that no sum takes a slow path. */
    final void rewrite() {
        byte value = (byte) (0x38 + (turn++ & 7));
        for (int i = 0; i < buffers.size(); i++) buffers.get(i).fill(value);
    }

    /** Returns the nanoseconds of the calls alone. {@code beforeEach} runs between the rewriting and the call. */
    final long nanos(long calls, Runnable beforeEach) {
        long nanos = 0;
        for (long i = 0; i < calls; i++) nanos += nanosOfOne(beforeEach);
        return nanos;
    }

    private long nanosOfOne(Runnable before) {
        rewrite();
        before.run();
        long start = System.nanoTime();
        call();
        return System.nanoTime() - start;
    }

    @Override
    public final void close() {
        tensors.forEach(Tensor::close);
    }
}
