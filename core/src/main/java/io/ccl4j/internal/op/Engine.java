package io.ccl4j.internal.op;

import java.util.Map;

/** Carries out one group's calls on one family of backends. */
public interface Engine {
    /** The settings that must be equal on all ranks. */
    Map<String, String> sharedSettings();

    /** Does what has to be done once, after all ranks have agreed on the settings. */
    default void open() {}

    /** Starts a call without waiting for any peer. */
    Execution start(Call call, Operation operation);

    /** Gives back what the group reserved, within a bound. No operation is running. */
    default void close() {}
}
