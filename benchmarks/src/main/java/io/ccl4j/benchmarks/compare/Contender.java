package io.ccl4j.benchmarks.compare;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A program that takes {@code WARM_UP_MILLIS MILLIS JOB} after its command, and prints {@code result JOB FIGURE} for
 * each pass.
 *
 * @param ranks the number of ccl4j ranks to start, or 0 for a command that is run once
 */
record Contender(String name, List<String> command, Map<String, String> environment, int ranks, Kind kind) {
    enum Kind {
        /** Each job has new processes, so that no figure depends on which other rows are selected. */
        ONE_JOB,
        /** The program takes all its jobs at once, since it is slow to start and has nothing to warm up. */
        ALL_JOBS,
        /** The command takes no job and prints no result. It is timed as a whole. */
        LAUNCH
    }

    /** One quantity that a contender measures. */
    record Figure(Contender contender, String job) {}

    Contender with(String variable, String value) {
        Map<String, String> more = new HashMap<>(environment);
        more.put(variable, value);
        return new Contender(name, command, more, ranks, kind);
    }

    Figure figure(String job) {
        return new Figure(this, job);
    }
}
