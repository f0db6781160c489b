package io.ccl4j.internal.protocol;

import io.ccl4j.CclException;
import io.ccl4j.spi.Task;

/** One rank's side of a group whose other ranks are another library's. No call waits. */
public sealed interface ForeignGroup permits HostGroup, DeviceGroup {
    /** Does what the other ranks do when they make the group. */
    Task arrive();

    /** Throws {@link IllegalArgumentException} if the other ranks have no such call. The group stays usable. */
    void check(Collective call);

    /** What to add to the message of a timeout. It is empty, or begins with a full stop. */
    String advice();

    /** Stops all messages, after which no host buffer is touched. It may be called again. */
    void leave(CclException cause);
}
