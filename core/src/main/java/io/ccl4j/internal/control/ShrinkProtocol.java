package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the members of a failed group that go on.
 *
 * <p>Each rank has a list of the ranks that it believes to be going on, at first all. In a round it sends the list to
 * everyone on it. It then drops whoever is gone, stays silent until the timeout, or is missing from another rank's
 * list. It stops after a round in which every list was equal to its own.
 */
record ShrinkProtocol(GroupLinks links, Duration timeout, Clock clock) {
    int[] findSurvivors() {
        var survivors = new BitSet();
        survivors.set(0, links.size());
        // Later rounds wait longer, for a rank that began late and is still waiting out its first timeout.
        for (Duration limit = timeout; ; limit = timeout.multipliedBy(2)) {
            Map<Integer, BitSet> lists = exchange(survivors, limit);
            var answered = new BitSet();
            answered.set(links.rank());
            lists.keySet().forEach(answered::set);
            if (answered.equals(survivors) && lists.values().stream().allMatch(survivors::equals)) {
                // Leaving with a note tells a rank that wakes later that the others have gone on without it.
                links.leave(new CclException("the survivors are known"));
                return survivors.stream().toArray();
            }
            lists.values().forEach(answered::and);
            survivors = answered;
        }
    }

    private Map<Integer, BitSet> exchange(BitSet own, Duration limit) {
        Map<Integer, BitSet> lists = new HashMap<>();
        Map<Integer, Task> waiting = new HashMap<>();
        own.stream().filter(peer -> peer != links.rank()).forEach(peer -> {
            Task sent = links.sendBytes(peer, Topic.SURVIVORS, 0, 0, own.toByteArray());
            LinkMessage theirs = links.recvBytes(peer, Topic.SURVIVORS, 0, 0);
            waiting.put(
                    peer,
                    Task.all(List.of(sent, theirs)).thenRun(() -> lists.put(peer, BitSet.valueOf(theirs.bytes()))));
        });
        Wait.Condition allAnswered = Wait.isTrue(() -> {
            waiting.entrySet().removeIf(each -> isOver(each.getKey(), each.getValue()));
            return waiting.isEmpty();
        });
        if (Wait.until(allAnswered, clock, limit.toNanos()) == Wait.Outcome.INTERRUPTED) {
            throw new CclException("shrink was interrupted", new InterruptedException());
        }
        return lists;
    }

    /** Only a lost peer ends its exchange quietly. Any other failure, such as a shortage here, is this rank's own. */
    private boolean isOver(int peer, Task messages) {
        try {
            return messages.advance() == Progress.DONE;
        } catch (PeerLostException gone) {
            // Taking a peer that has gone on for dead would leave this rank in a rival group of its own.
            if (!links.hasFailed(peer)) return true;
            throw new PeerLostException(
                    "shrink: rank " + peer + " has gone on without this rank" + links.members.inWorld(List.of(peer)),
                    List.of(peer));
        }
    }
}
