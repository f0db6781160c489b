package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Task;
import java.util.Map;

/** A control call that takes its turn among the device's collectives, though all its messages travel on the host. */
class HostOnlyCall extends GroupCall {
    private static final CallFingerprint CONNECT = CallFingerprint.of("connect", Map.of());

    private final ControlCall call;
    private final boolean connects;

    /** With {@code connects}, the call has no messages, and only makes the group's communicator. */
    HostOnlyCall(DeviceDispatcher dispatcher, ControlCall call, boolean connects) {
        super(dispatcher, call);
        this.call = call;
        this.connects = connects;
    }

    @Override
    boolean needsDevice() {
        return connects;
    }

    @Override
    Task startOnHost() {
        return call.startMessages();
    }

    @Override
    CallFingerprint fingerprint() {
        return CONNECT;
    }

    @Override
    long connectionKey() {
        return NOT_DIRECT;
    }

    @Override
    void stage() {}

    /** The launch has made the communicator already, except in a group of one, whose own calls need none. */
    @Override
    void enqueue(Communicator communicator) {
        if (dispatcher.whole.isConnected()) return;
        var _ = dispatcher.whole.exchangeId(false);
        dispatcher.whole.connect();
    }
}
