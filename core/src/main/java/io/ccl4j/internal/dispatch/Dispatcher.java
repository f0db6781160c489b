package io.ccl4j.internal.dispatch;

import io.ccl4j.internal.call.ArgumentChecks;
import io.ccl4j.internal.call.CollectiveCall;
import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.call.TensorListCall;
import io.ccl4j.internal.call.TransferCall;
import io.ccl4j.internal.op.Operation;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.Map;

/** Makes the operations that carry out one group's calls on one family of backends. */
public interface Dispatcher {
    /** A call for one tensor may be filled in after this, and again each time that its operation is reused. */
    Operation<TransferCall> operationFor(TransferCall call);

    /** The call is filled in after this, and again each time that its operation is reused. */
    Operation<CollectiveCall> operationFor(CollectiveCall call);

    Operation<TensorListCall> operationFor(TensorListCall call);

    /** A collective takes its turn among the group's others. Any other control call starts at once. */
    Operation<ControlCall> operationFor(ControlCall call);

    /** The settings that must be equal on all ranks. */
    default Map<String, String> sharedSettings() {
        return Map.of();
    }

    /** Does what has to be done once, after all ranks have agreed on the settings. It may wait. */
    default void open(ArgumentChecks checks) {}

    /** The vendor's communicator of the whole group. If no collective has made it, this is one that does. */
    default Communicator communicator(ArgumentChecks checks, String method) {
        throw new UnsupportedOperationException(
                method + "() needs a group on an accelerator, with a backend such as hccl or nccl");
    }

    /** The memory that the group keeps between operations. */
    long reservedBytes();

    /** The part of that memory which serves this rank and one peer alone. */
    default long reservedBytes(int peer) {
        return 0;
    }

    /**
     * Begins what {@link #close()} does, for a group that is to be replaced. The task is done when the new group may use
     * the device. Unless the device is lost, that takes no longer than {@link #recoveryLimit()}.
     */
    default Task recover() {
        close();
        return Task.done();
    }

    default Duration recoveryLimit() {
        return Duration.ZERO;
    }

    /** Gives that memory back, within a bound, once the group has failed or closed. It may be called again. */
    void close();
}
