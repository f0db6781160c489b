package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The control plane of a process that poses as one rank of any world. Every peer agrees at once, and none ever fails.
 */
public final class FakeControlPlane implements ControlPlane {
    private final Members members;
    private final AtomicLong collectives = new AtomicLong();
    private volatile boolean hasLeft;

    public FakeControlPlane(Members members) {
        this.members = members;
    }

    @Override
    public Members members() {
        return members;
    }

    @Override
    public long nextCollective() {
        return collectives.getAndIncrement();
    }

    @Override
    public Task compare(CallFingerprint call, int peer) {
        return Task.done();
    }

    @Override
    public Task send(int to, Topic topic, int tag, byte[] message) {
        return Task.done();
    }

    @Override
    public Incoming recv(int from, Topic topic, int tag) {
        throw noPeers("a receive");
    }

    @Override
    public void requirePeers(String operation) {
        throw noPeers(operation);
    }

    @Override
    public int[] findSurvivors(Duration timeout) {
        throw noPeers("shrink");
    }

    @Override
    public void leave(CclException cause) {
        hasLeft = true;
    }

    @Override
    public boolean hasLeft() {
        return hasLeft;
    }

    @Override
    public void close() {
        hasLeft = true;
    }

    private static CclException noPeers(String operation) {
        return new CclException("the fake backend has no peers, so " + operation + " has nothing to give");
    }
}
