package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.spi.Task;
import java.time.Duration;

/**
 * The control plane of a process that poses as one rank of any world. Every peer agrees at once, and none ever fails.
 */
public final class FakeControlPlane extends UncheckedControlPlane {

    public FakeControlPlane(Members members) {
        super(members);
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

    private static CclException noPeers(String operation) {
        return new CclException("the fake backend has no peers, so " + operation + " has nothing to give");
    }
}
