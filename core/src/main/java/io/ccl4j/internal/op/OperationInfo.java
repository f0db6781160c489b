package io.ccl4j.internal.op;

import io.ccl4j.internal.call.Call;

/** An operation's name, number and outcome, without its tensors, so that remembering it keeps no memory alive. */
final class OperationInfo {
    private String group = "";
    private String operation = "";
    private boolean collective;
    private long sequence;
    private int peer;
    private int tag;
    private long bytes;

    // These are the flight log's.
    int number;
    boolean ended;
    boolean failed;

    @SuppressWarnings("ReferenceEquality") // Storing an unchanged reference would still pay G1's write barrier.
    OperationInfo set(String groupName, Call call, long newSequence) {
        if (group != groupName) group = groupName;
        if (operation != call.name()) operation = call.name();
        collective = call.isCollective();
        sequence = newSequence;
        peer = call.peer();
        tag = call.tag();
        bytes = call.bytes();
        return this;
    }

    String group() {
        return group;
    }

    String operation() {
        return operation;
    }

    long sequence() {
        return sequence;
    }

    int peer() {
        return peer;
    }

    long bytes() {
        return bytes;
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
