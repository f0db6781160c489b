package io.ccl4j.internal.op;

import io.ccl4j.internal.call.Collective;
import io.ccl4j.internal.call.Parcel;
import io.ccl4j.internal.call.PointToPoint;
import io.ccl4j.spi.Task;
import java.util.Map;
import java.util.function.Supplier;

/** Carries out one group's calls on one family of backends. No call waits for a peer. */
public interface Engine {
    /** The settings that must be equal on all ranks. */
    Map<String, String> sharedSettings();

    /** Throws if the device is lost. Otherwise the group fails from now on when it is. */
    default void attach() {}

    /** Does what has to be done once, after all ranks have agreed on the settings. It may wait. */
    default void open() {}

    Execution start(PointToPoint call, Operation operation);

    Execution start(Parcel call, Operation operation);

    Execution start(Collective call, Operation operation);

    /** Starts a collective that needs nothing but host links, when its turn among the others has come. */
    Execution meet(Supplier<Task> messages, Operation operation);

    /** The memory that the group keeps between operations. */
    long reservedBytes();

    /** The part of that which serves this rank and one peer alone. */
    default long reservedBytes(int peer) {
        return 0;
    }

    /** Gives that memory back, within a bound, once the group has failed or closed. It may be called again. */
    void close();
}
