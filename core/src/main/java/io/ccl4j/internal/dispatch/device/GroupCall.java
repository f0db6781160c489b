package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.control.CallFingerprint;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.spi.Task;

/** A call of all the ranks of a group. */
abstract class GroupCall extends DeviceCall {
    GroupCall(DeviceDispatcher dispatcher, Call call) {
        super(dispatcher, call);
    }

    /** False, on all ranks alike, for a call that is over once its messages on the host are, as a barrier is. */
    abstract boolean needsDevice();

    /** Starts those messages. */
    Task startOnHost() {
        CallFingerprint fingerprint = fingerprint();
        if (fingerprint != null) return control.compare(fingerprint, ControlPlane.ALL);
        control.requireNotFailed(ControlPlane.ALL);
        return Task.done();
    }

    @Override
    final int partner() {
        return ControlPlane.ALL;
    }
}
