package io.ccl4j.torch.gloo;

import io.ccl4j.DType;
import io.ccl4j.internal.protocol.HostGroup;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** One send or receive. The lock of its {@link Mesh} guards it. */
final class Transfer implements HostGroup.Message {
    static final long NOT_POLLED = -1;

    final boolean isSend;
    final MemorySegment bytes;

    /** Counts the messages of the mesh, so that the oldest of the receives that fit a send can be found. */
    final long order;

    // In a receive, either may be ANY until it has met its send.
    int peer;
    long slot;

    boolean isDone;
    int idlePolls;
    long idlePumpsSeen = NOT_POLLED;

    /** Whether its last poll has tried the socket. */
    boolean hasPumped;

    private final Mesh mesh;
    private boolean holdsBools;

    Transfer(Mesh mesh, boolean isSend, MemorySegment bytes, int peer, long slot, long order) {
        this.mesh = mesh;
        this.isSend = isSend;
        this.bytes = bytes;
        this.peer = peer;
        this.slot = slot;
        this.order = order;
    }

    /** Says what a receive's bytes are, before it is polled. */
    Transfer holding(DType type) {
        holdsBools = type == DType.BOOL;
        return this;
    }

    /** On loopback the kernel often wakes the peer's reader on this very core, so an idle socket means a yield. */
    @Override
    @SuppressWarnings("ThreadPriorityCheck") // Yielding only helps speed, and nothing relies on it.
    public Progress advance() {
        Progress progress = mesh.advance(this);
        if (progress == Progress.IDLE && hasPumped) Thread.yield();
        if (progress == Progress.DONE && holdsBools) Arithmetic.normalizeBools(bytes);
        return progress;
    }

    @Override
    public List<Integer> awaited() {
        return mesh.awaited(this);
    }

    @Override
    public boolean cancel() {
        return mesh.cancel(this);
    }

    @Override
    public HostGroup.Offer matched() {
        return new HostGroup.Offer(peer, (int) slot, bytes.byteSize());
    }
}
