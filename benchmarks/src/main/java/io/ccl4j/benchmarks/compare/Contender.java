package io.ccl4j.benchmarks.compare;

import java.util.List;
import java.util.Map;

/**
 * A program that takes {@code MILLIS JOB...} after its command, and prints {@code result JOB FIGURE} for each job.
 * Equal contenders do all their jobs in one run.
 *
 * @param ranks the number of ccl4j ranks to start, or 0 for a command that is run once
 * @param passes how often a run goes through its jobs, each of which counts with its lowest figure
 */
record Contender(String name, List<String> command, Map<String, String> environment, int ranks, int passes) {
    private static final int PASSES_ON_TWO_CORES = 4;

    Contender(String name, List<String> command, Map<String, String> environment, int ranks) {
        this(name, command, environment, ranks, 1);
    }

    /** One number that a contender measures. */
    record Figure(Contender contender, String job) {}

    Figure figure(String job) {
        return new Figure(this, job);
    }

    /**
     * For two ranks that poll shared memory. Their speed depends on whether their cores share a cache, which a virtual
     * machine's host changes every few seconds, so only the best of several passes compares like with like.
     */
    Contender atItsBest() {
        return new Contender(name, command, environment, ranks, PASSES_ON_TWO_CORES);
    }

    /** The same program in a run of its own, with one pass. */
    Contender apart(String purpose) {
        return new Contender(name + ", " + purpose, command, environment, ranks);
    }
}
