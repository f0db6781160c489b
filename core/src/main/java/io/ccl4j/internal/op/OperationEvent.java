package io.ccl4j.internal.op;

import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

/** One operation, for JDK Flight Recorder. */
@Name("io.ccl4j.Operation")
@Label("ccl4j Operation")
@Category("ccl4j")
@StackTrace(false)
final class OperationEvent extends Event {
    @Label("Rank")
    @Description("In the world")
    int rank;

    @Label("Group")
    String group = "";

    @Label("Operation")
    String operation = "";

    @Label("Sequence")
    long sequence;

    @Label("Peer")
    @Description("In the group, or -1")
    int peer;

    @Label("Bytes")
    @DataAmount
    long bytes;

    @Label("Failure")
    @Nullable
    String failure;

    void commit(OperationInfo info, int worldRank) {
        rank = worldRank;
        group = info.group();
        operation = info.operation();
        sequence = info.sequence();
        peer = info.peer().orElse(-1);
        bytes = info.bytes();
        failure = info.failure().map(Throwable::toString).orElse(null);
        commit();
    }
}
