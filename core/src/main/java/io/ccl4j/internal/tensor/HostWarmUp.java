package io.ccl4j.internal.tensor;

import io.ccl4j.DType;
import io.ccl4j.format.Format;
import io.ccl4j.kernels.KernelLibrary;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Loads the code that a new host tensor is likely to need, on other threads, while the program fills the tensor. Loading
 * the classes of a format cast takes a new JVM as long as casting 30 MB.
 */
final class HostWarmUp implements Runnable {
    private static final long LARGE_BYTES = 1 << 20;
    private static final AtomicBoolean STARTED = new AtomicBoolean();

    private HostWarmUp() {}

    static void expect(long bytes, Format format) {
        KernelLibrary.expect(bytes);
        if (bytes >= LARGE_BYTES && format.isInternal() && !STARTED.getAndSet(true)) {
            var thread = new Thread(null, new HostWarmUp(), "ccl4j-casts", 0, false);
            thread.setDaemon(true);
            thread.start();
        }
    }

    /** Casts a small matrix, whose memory is on the heap so that no pool counts it. */
    @Override
    public void run() {
        try (Storage plain = matrix(Format.ND);
                Storage blocked = matrix(Format.FRACTAL_NZ)) {
            Copies.copy(blocked.whole(), plain.whole());
        }
    }

    private static Storage matrix(Format format) {
        return Storage.wrap(
                HostMemory.INSTANCE,
                DType.FLOAT16,
                new long[] {32, 32},
                format,
                Storage.Origin.WRAPPED,
                bytes -> new Block(MemorySegment.ofArray(new byte[(int) bytes]), 0, Block.NOTHING));
    }
}
