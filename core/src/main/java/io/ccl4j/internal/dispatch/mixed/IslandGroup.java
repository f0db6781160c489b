package io.ccl4j.internal.dispatch.mixed;

import io.ccl4j.internal.call.ArgumentChecks;
import io.ccl4j.internal.dispatch.Dispatcher;
import io.ccl4j.internal.op.OperationTracker;

/** The ordinary group of this rank's island, and how to close it. */
public record IslandGroup(Dispatcher dispatcher, OperationTracker tracker, ArgumentChecks checks, Runnable close) {}
