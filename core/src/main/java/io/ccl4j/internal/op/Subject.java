package io.ccl4j.internal.op;

/**
 * What an operation is, without its tensors, so that remembering it keeps no memory alive.
 *
 * @param peer -1 unless it is with one other rank
 */
public record Subject(String operation, int peer, int tag, long bytes) {
    public Subject(String operation, long bytes) {
        this(operation, -1, 0, bytes);
    }

    @Override
    public String toString() {
        if (peer < 0) return operation;
        boolean outwards = operation.startsWith("send") || operation.equals("share");
        return operation
                + (outwards ? " to rank " : operation.startsWith("exchange") ? " with rank " : " from rank ")
                + peer
                + (tag == 0 ? "" : " with tag " + tag);
    }
}
