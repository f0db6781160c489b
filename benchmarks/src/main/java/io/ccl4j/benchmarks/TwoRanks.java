package io.ccl4j.benchmarks;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.util.Arrays;
import java.util.Locale;

/**
 * Times float32 send/recv, one way, and all-reduce between two ranks. {@code two_ranks_mpi.c} does the same.
 *
 * <p>The arguments are sizes in bytes. Each line of output is the work, the size and the median microseconds.
 */
public final class TwoRanks {
    private static final int WARM_UP_BATCHES = 8;
    private static final int BATCHES = 9;

    private TwoRanks() {}

    public static void main(String[] sizes) {
        try (ProcessGroup world = ProcessGroup.init()) {
            for (String size : sizes) measure(world, Long.parseLong(size));
        }
    }

    private static void measure(ProcessGroup world, long bytes) {
        int peer = 1 - world.rank();
        try (Tensor tensor = world.device().zeros(DType.FLOAT32, bytes / Float.BYTES)) {
            tensor.fill(world.rank() + 1);
            time(world, "send/recv", bytes, 2, () -> {
                if (peer == 1) world.send(tensor, peer);
                world.recv(tensor, peer);
                if (peer == 0) world.send(tensor, peer);
            });
            world.allReduce(tensor);
            for (float value : tensor.toFloatArray()) {
                if (value != 2) throw new IllegalStateException("expected 2, but got " + value);
            }
            tensor.fill(0);
            time(world, "all-reduce", bytes, 1, () -> world.allReduce(tensor));
        }
    }

    private static void time(ProcessGroup world, String name, long bytes, int operations, Runnable work) {
        long repeats = Math.clamp((256L << 20) / bytes, 4, 50_000);
        double[] micros = new double[BATCHES];
        for (int batch = -WARM_UP_BATCHES; batch < BATCHES; batch++) {
            world.barrier();
            long start = System.nanoTime();
            for (long i = 0; i < repeats; i++) work.run();
            if (batch >= 0) micros[batch] = (System.nanoTime() - start) / 1e3 / (repeats * operations);
        }
        Arrays.sort(micros);
        if (world.rank() == 0) IO.println(String.format(Locale.ROOT, "%s %d %.3f", name, bytes, micros[BATCHES / 2]));
    }
}
