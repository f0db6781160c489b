package io.ccl4j.cli;

import io.ccl4j.CclException;
import java.io.IOException;
import java.util.List;

/** The entry point of the {@code ccl4j} command. */
public final class Main {
    static final int BAD_USAGE = 2;

    private Main() {}

    /** Loading the option parser takes longer than the rest of a launch, so a plain {@code run} does without it. */
    public static void main(String[] args) {
        int status;
        try {
            RunCommand run = RunCommand.parsePlain(List.of(args));
            status = run != null ? run.call() : Commands.execute(args);
        } catch (IOException | RuntimeException e) {
            status = explainFailure(e);
        }
        System.exit(status);
    }

    /**
     * Prints a message from the command itself to standard error, with a prefix that sets it apart from the ranks'
     * output.
     */
    static void printMessage(String message) {
        System.err.println("ccl4j: " + message);
    }

    /** Tells the user why a command has failed, and returns its exit status. */
    static int explainFailure(Exception e) {
        switch (e) {
            case UsageException _, CclException _ -> printMessage(String.valueOf(e.getMessage()));
            case IOException _ -> printMessage(e.toString());
            default -> e.printStackTrace(System.err);
        }
        return e instanceof UsageException ? BAD_USAGE : 1;
    }
}
