package io.ccl4j.integration;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;

/** The program of a rank in a {@link Pod}. It is one class file, which is all that is copied there. */
final class ContainerRank {
    /** 96 MB of float32, which is more than Docker's {@code /dev/shm} holds. */
    private static final int LARGE = 24 << 20;

    private ContainerRank() {}

    public static void main(String[] arguments) throws IOException {
        try (ProcessGroup world = ProcessGroup.init()) {
            switch (arguments[0]) {
                case "sum" -> sum(world, LARGE);
                case "fill-then-sum" -> {
                    sum(world, 1);
                    if (world.rank() == 0) fillSharedMemory();
                    sum(world, LARGE);
                }
                case "sum-until-a-peer-dies" -> sumUntilAPeerDies(world);
                default -> throw new IllegalArgumentException(arguments[0]);
            }
            boolean rings = Files.readString(Path.of("/proc/self/maps")).contains("/dev/shm/ccl4j-ring-");
            IO.println("right over " + (rings ? "shared memory" : "TCP"));
            if (world.failure().isEmpty()) world.barrier();
        }
    }

    private static void sum(ProcessGroup group, int count) {
        try (Tensor terms = group.device().empty(DType.FLOAT32, count)) {
            terms.fill(group.rank() + 1);
            group.allReduce(terms);
            int expected = group.size() * (group.size() + 1) / 2;
            for (float value : terms.toFloatArray()) {
                if (value != expected) throw new AssertionError(value + " is not " + expected);
            }
        }
    }

    private static void fillSharedMemory() {
        try (OutputStream out = Files.newOutputStream(Path.of("/dev/shm/ballast"))) {
            for (int page = 0; page <= (64 << 20) / 4096; page++) out.write(new byte[4096]);
        } catch (IOException full) {
            IO.println("/dev/shm is full: " + full.getMessage());
        }
    }

    /** Many operations are queued at a time, so that the peer dies in the middle of one. */
    private static void sumUntilAPeerDies(ProcessGroup world) {
        try (Tensor zeros = world.device().zeros(DType.FLOAT32, 1 << 20)) {
            world.allReduce(zeros);
            IO.println("summing");
            while (true) {
                for (int i = 0; i < 15; i++) world.async().allReduce(zeros);
                world.allReduce(zeros);
            }
        } catch (CclException e) {
            IO.println(e.getClass().getSimpleName() + " " + e.ranks());
        }
        // HCCL cannot abort, so its device may be lost with the peer.
        if (world.backend().equals("hccl")) return;
        try (ProcessGroup survivors = world.shrink()) {
            sum(survivors, 1000);
            IO.println("went on with " + survivors.size());
        }
    }
}
