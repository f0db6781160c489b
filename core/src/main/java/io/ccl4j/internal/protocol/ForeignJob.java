package io.ccl4j.internal.protocol;

import io.ccl4j.spi.Settings;
import java.time.Duration;
import java.util.List;

/** What the groups of one rank share, in a job of another library's. Any thread may call. */
public interface ForeignJob {
    /** A group that is being made, with this process as its {@code rank}. */
    record Membership(boolean isWorld, int rank, List<Integer> worldRanks, Settings settings, Duration timeout) {
        public int size() {
            return worldRanks.size();
        }
    }

    /**
     * Returns a {@link HostGroup} on a host backend, and otherwise a {@link DeviceGroup}. It waits for no peer.
     *
     * @throws IllegalArgumentException if the other ranks cannot have such a group
     */
    ForeignGroup open(Membership membership);

    /** Called once every group has left. */
    default void close() {}
}
