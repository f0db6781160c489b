package io.ccl4j.cli;

import picocli.CommandLine.Option;

/** What the launcher does when a rank fails. By default it stops the job. */
final class FailurePolicy {
    @Option(names = "--keep-going", description = "Leave the other ranks running when one fails.")
    private boolean keepGoing;

    @Option(
            names = "--max-restarts",
            paramLabel = "N",
            description = "Start a failed rank again, up to N times in all on this host, while the others run on.")
    private int maxRestarts;

    void check() {
        if (maxRestarts < 0) throw new UsageException("--max-restarts must be at least 0, not " + maxRestarts);
    }

    boolean keepsGoing() {
        return keepGoing;
    }

    int maxRestarts() {
        return maxRestarts;
    }
}
