package io.ccl4j.benchmarks.jobs;

import io.ccl4j.ProcessGroup;

/** The program whose launch {@code scripts/compare} times: its ranks meet at a barrier, and end. */
public final class Barrier {
    private Barrier() {}

    public static void main(String[] args) {
        try (ProcessGroup world = ProcessGroup.init()) {
            world.barrier();
        }
    }
}
