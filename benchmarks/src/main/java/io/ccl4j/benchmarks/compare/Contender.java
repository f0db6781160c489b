package io.ccl4j.benchmarks.compare;

import java.util.List;
import java.util.Map;

/**
 * A program that takes {@code MILLIS JOB...} after its command, and prints {@code result JOB FIGURE} for each job.
 * Equal contenders do all their jobs in one run.
 *
 * @param ranks the number of ccl4j ranks to start, or 0 for a command that is run once
 */
record Contender(String name, List<String> command, Map<String, String> environment, int ranks) {
    /** One number that a contender measures. */
    record Figure(Contender contender, String job) {}

    Figure figure(String job) {
        return new Figure(this, job);
    }

    /** The same program in a run of its own. */
    Contender apart(String purpose) {
        return new Contender(name + ", " + purpose, command, environment, ranks);
    }
}
