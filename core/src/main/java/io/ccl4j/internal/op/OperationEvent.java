package io.ccl4j.internal.op;

import io.ccl4j.internal.control.Members;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import jdk.jfr.Timespan;
import org.jspecify.annotations.Nullable;

/** One operation, for JDK Flight Recorder. */
@Name("io.ccl4j.Operation")
@Label("ccl4j Operation")
@Category("ccl4j")
@StackTrace(false)
final class OperationEvent extends Event {
    /** Is only asked whether such events are being recorded. */
    static final OperationEvent SAMPLE = new OperationEvent();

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

    @Label("Waited")
    @Description("For peers")
    @Timespan
    long waited;

    @Label("Last to Arrive")
    @Description("In the group, or -1")
    int lastToArrive;

    @Label("Failure")
    @Nullable
    String failure;

    void commit(Observation info) {
        Members members = info.tracker.control().members();
        rank = members.worldRank(members.rank());
        group = info.group();
        operation = info.operation();
        sequence = info.sequence();
        peer = info.peer().orElse(-1);
        bytes = info.bytes();
        waited = info.waited().toNanos();
        lastToArrive = info.lastToArrive().orElse(-1);
        failure = info.failure().map(Throwable::toString).orElse(null);
        commit();
    }
}
