package io.ccl4j.cli;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.spi.Backend;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** One of two ranks that do what most programs do first, so that {@link AotTraining} can record it. */
final class TrainingRank {
    /** The argument that asks for more than an init and a barrier. */
    static final String FULL = "full";

    /** Enough for the JVM to profile the path of a call. The profiles go into the cache. */
    private static final int CALLS = 2000;

    private static final int ELEMENTS = (64 << 10) / Float.BYTES;
    private static final List<String> ACCELERATORS = List.of("/dev/davinci_manager", "/dev/nvidiactl", "/dev/dxg");

    private TrainingRank() {}

    public static void main(String[] args) {
        int rank;
        try (ProcessGroup world = ProcessGroup.init("cpu")) {
            world.barrier();
            rank = world.rank();
            IO.println("rank " + rank + " of " + world.size());
        }
        if (args.length == 0) return;
        // The search for the vendors' libraries is recorded only where it cannot wake a device.
        if (ACCELERATORS.stream().noneMatch(device -> Files.exists(Path.of(device)))) {
            BackendOptions.available(TrainingRank.class.getClassLoader()).forEach(Backend::probe);
        }
        // Rank 0 has a part of its own in init, so the ranks change places.
        try (ProcessGroup world =
                ProcessGroup.builder().backend("cpu").rank(1 - rank).init()) {
            for (int elements : List.of(2, ELEMENTS)) communicate(world, elements);
        }
    }

    private static void communicate(ProcessGroup world, int elements) {
        int peer = 1 - world.rank();
        try (Tensor tensor = world.device().zeros(DType.FLOAT32, elements);
                Tensor filled = world.device().tensor(new float[elements]);
                Tensor both = world.device().empty(DType.FLOAT32, 2L * elements)) {
            for (int call = 0; call < CALLS; call++) {
                world.allReduce(tensor);
                if (call % 2 == peer) world.send(filled, peer);
                else world.recv(filled, peer);
            }
            world.broadcast(filled, 0);
            world.allGather(both, filled);
            world.barrier();
            IO.println(both.toFloatArray().length);
        }
    }
}
