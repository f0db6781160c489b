package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Task;

/** A control call that takes its turn among the device's collectives, though all its messages travel on the host. */
final class HostOnlyCall extends DeviceCall {
    private final ControlCall call;
    private final boolean connects;

    /** With {@code connects}, the group's communicator is made once the messages are over. */
    HostOnlyCall(DeviceDispatcher dispatcher, ControlCall call, boolean connects) {
        super(dispatcher, call);
        this.call = call;
        this.connects = connects;
    }

    @Override
    int partner() {
        return ControlPlane.ALL;
    }

    @Override
    boolean isEmpty() {
        return !connects;
    }

    @Override
    long signature() {
        return NOT_PLAIN;
    }

    @Override
    boolean tryStage() {
        return true;
    }

    @Override
    Task agree() {
        return call.startMessages();
    }

    /** Being handed the communicator is all that this call wanted. */
    @Override
    void enqueue(Communicator communicator) {}
}
