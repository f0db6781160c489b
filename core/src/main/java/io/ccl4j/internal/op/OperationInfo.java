package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.OperationRecord;
import io.ccl4j.internal.call.Call;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** An operation's name, number and outcome, without its tensors, so that remembering it keeps no memory alive. */
final class OperationInfo implements OperationRecord {
    private String group = "";
    private String operation = "";
    private boolean collective;
    private long sequence;
    private int peer;
    private int tag;
    private long bytes;

    // These are the recorder's.
    int number;
    boolean ended;
    long nanos;

    @Nullable
    OperationEvent event;

    @Nullable
    CclException cause;

    OperationInfo set(String groupName, Call call, long newSequence) {
        group = groupName;
        operation = call.name();
        collective = call.isCollective();
        sequence = newSequence;
        peer = call.peer();
        tag = call.tag();
        bytes = call.bytes();
        return this;
    }

    @Override
    public String group() {
        return group;
    }

    @Override
    public String operation() {
        return operation;
    }

    @Override
    public long sequence() {
        return sequence;
    }

    @Override
    public OptionalInt peer() {
        return peer < 0 ? OptionalInt.empty() : OptionalInt.of(peer);
    }

    @Override
    public long bytes() {
        return bytes;
    }

    @Override
    public Duration duration() {
        return Duration.ofNanos(nanos);
    }

    @Override
    public Optional<CclException> failure() {
        return Optional.ofNullable(cause);
    }

    /** Such as {@code send to rank 1 with tag 5 (transfer 3 of group world)}. */
    @Override
    public String toString() {
        String what = operation;
        if (peer >= 0) {
            boolean outwards = operation.startsWith("send") || operation.equals("share");
            what += (outwards ? " to rank " : operation.startsWith("exchange") ? " with rank " : " from rank ") + peer;
        }
        if (tag != 0) what += " with tag " + tag;
        if (sequence == 0) return what + " of group " + group;
        return what + " (" + (collective ? "collective " : "transfer ") + sequence + " of group " + group + ")";
    }
}
