package io.ccl4j.internal.dispatch.device;

import java.util.PriorityQueue;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * The order in which one device launches its calls, by Skeen's algorithm. Guarded by the {@link LaunchQueue}.
 *
 * <p>Once all ranks of a call have arrived, each proposes a time from its device's logical clock, and the call takes the
 * latest. A device launches its calls by rising time, each when no open proposal can still come before it. So any two
 * ranks launch the calls that they share in one order, and no cycle of waiting ranks can form.
 */
final class LaunchOrder {
    private record Scheduled(long time, long tieBreak, DeviceCall call) implements Comparable<Scheduled> {
        @Override
        public int compareTo(Scheduled other) {
            return time != other.time ? Long.compare(time, other.time) : Long.compare(tieBreak, other.tieBreak);
        }
    }

    private final Tickets proposals = new Tickets();
    private final Queue<Scheduled> scheduled = new PriorityQueue<>();
    private long clock;

    /** The ticket's number is then the time that this device proposes. */
    void propose(Tickets.Ticket proposal) {
        proposals.handOut(proposal, ++clock);
    }

    /** The calls for which this time was proposed have all been scheduled, or never will be. */
    void close(Tickets.Ticket proposal) {
        if (proposal.isOut()) proposals.takeBack(proposal);
    }

    /** {@code tieBreak} is equal on all ranks of the call, and differs from call to call. */
    void schedule(DeviceCall call, long time, long tieBreak) {
        clock = Math.max(clock, time);
        scheduled.add(new Scheduled(time, tieBreak, call));
    }

    /** Schedules a call behind all that are known, without asking its peers. */
    void append(DeviceCall call) {
        schedule(call, clock + 1, 0);
    }

    /** Removes and returns the next call, if it is known which that is. */
    @Nullable
    DeviceCall poll() {
        Scheduled next = scheduled.peek();
        if (next == null || proposals.lowest() <= next.time) return null;
        return scheduled.remove().call;
    }

    boolean isEmpty() {
        return proposals.lowest() == Tickets.NONE && scheduled.isEmpty();
    }
}
