package io.ccl4j.internal.bootstrap;

import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.util.ErrorText;
import java.time.Duration;
import java.util.Map;

/**
 * One rank's place in a group that is growing. The members and the newcomers then meet as the ranks of a new job do.
 *
 * @param meeting tells this rendezvous from any other in the store
 * @param generation the new world's number, where that of init is 1
 * @param oldSize how many of the ranks are members already
 */
public record Invitation(
        String meeting, int generation, int oldSize, int size, int rank, int device, boolean isDeviceNamed) {
    /** All have just shown that they are alive, so one that takes longer than this has died since. */
    private static final Duration LONGEST_MEETING = Duration.ofMinutes(1);

    public static Invitation parse(String line) {
        String[] words = line.split(" ", -1);
        return new Invitation(
                words[0],
                Integer.parseInt(words[1]),
                Integer.parseInt(words[2]),
                Integer.parseInt(words[3]),
                Integer.parseInt(words[4]),
                Integer.parseInt(words[5]),
                Boolean.parseBoolean(words[6]));
    }

    public String toLine() {
        return meeting + " " + generation + " " + oldSize + " " + size + " " + rank + " " + device + " "
                + isDeviceNamed;
    }

    /** The place of another rank in the same group. */
    public Invitation forRank(int other, int itsDevice, boolean isNamed) {
        return new Invitation(meeting, generation, oldSize, size, other, itsDevice, isNamed);
    }

    /** The settings with which this rank goes to the rendezvous. */
    public Options applyTo(Options options) {
        Duration limit = options.timeout().compareTo(LONGEST_MEETING) < 0 ? options.timeout() : LONGEST_MEETING;
        return options.overriddenBy(Map.of(
                RendezvousStore.MEETING,
                "/" + meeting,
                Options.RANK,
                String.valueOf(rank),
                Options.SIZE,
                String.valueOf(size),
                isDeviceNamed ? Options.DEVICE : Options.LOCAL_RANK,
                String.valueOf(device),
                Options.TIMEOUT,
                ErrorText.seconds(limit)));
    }
}
