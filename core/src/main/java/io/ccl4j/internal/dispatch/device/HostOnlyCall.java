package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Task;
import java.util.Map;

/** A control call that takes its turn among the device's collectives, though all its messages travel on the host. */
final class HostOnlyCall extends DeviceCall {
    private final ControlCall call;
    private final boolean connects;

    /** With {@code connects}, the call has no messages, and only makes the group's communicator. */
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
    long connectionKey() {
        return NOT_DIRECT;
    }

    @Override
    boolean tryStage() {
        return true;
    }

    @Override
    Task agree(boolean binding) {
        return connects ? agreeOn(CallFingerprint.of("connect", Map.of()), binding) : call.startMessages();
    }

    /** There is nothing to queue, since the launch has made the communicator already. */
    @Override
    void enqueue(Communicator communicator) {}
}
