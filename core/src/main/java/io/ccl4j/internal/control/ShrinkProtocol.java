package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.Wait;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import io.ccl4j.transport.link.Failure;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the members of a failed group that go on.
 *
 * <p>Each rank has a list of the ranks that it believes to be going on, at first all that it has not lost. In a round it
 * sends the list to everyone on it. It then drops whoever is gone, stays silent until the timeout, or is missing from
 * another rank's list. It stops after a round in which every list was equal to its own.
 *
 * <p>A rank that dies in mid-round may have sent its list to only some, who then stop while the others do not. So a rank
 * that stops leaves its list as its note, and whoever reads that note takes the list too.
 */
final class ShrinkProtocol {
    private final GroupLinks links;
    private final Duration timeout;
    private final Clock clock;
    private @Nullable BitSet decided;

    ShrinkProtocol(GroupLinks links, Duration timeout, Clock clock) {
        this.links = links;
        this.timeout = timeout;
        this.clock = clock;
    }

    int[] findSurvivors() {
        var survivors = new BitSet();
        survivors.set(links.rank());
        for (int peer : links.members.others())
            survivors.set(peer, !(links.linkGroup.absence(peer) instanceof Failure.Lost));
        // Later rounds wait longer, for a rank that began late and is still waiting out its first timeout.
        for (Duration limit = timeout; decided == null; limit = timeout.multipliedBy(2)) {
            Map<Integer, BitSet> lists = exchange(survivors, limit);
            var answered = new BitSet();
            answered.set(links.rank());
            lists.keySet().forEach(answered::set);
            boolean allAgree =
                    answered.equals(survivors) && lists.values().stream().allMatch(survivors::equals);
            if (allAgree && decided == null) decided = survivors;
            lists.values().forEach(answered::and);
            survivors = answered;
        }
        links.linkGroup.leave(decided.toByteArray());
        return decided.stream().toArray();
    }

    private Map<Integer, BitSet> exchange(BitSet own, Duration limit) {
        Map<Integer, BitSet> lists = new HashMap<>();
        Map<Integer, Task> waiting = new HashMap<>();
        // Nobody waits for a rank that another has given up, since it is dropped whatever it says.
        var awaited = (BitSet) own.clone();
        own.stream().filter(peer -> peer != links.rank()).forEach(peer -> {
            Task sent = links.sendBytes(peer, Topic.SURVIVORS, 0, 0, own.toByteArray());
            LinkMessage theirs = links.recvBytes(peer, Topic.SURVIVORS, 0, 0);
            waiting.put(peer, Task.all(List.of(sent, theirs)).thenRun(() -> {
                BitSet list = BitSet.valueOf(theirs.bytes());
                lists.put(peer, list);
                awaited.and(list);
            }));
        });
        Wait.Condition allAnswered = Wait.isTrue(() -> {
            waiting.entrySet().removeIf(each -> isOver(each.getKey(), each.getValue()));
            return decided != null || waiting.keySet().stream().noneMatch(awaited::get);
        });
        if (Wait.until(allAnswered, clock, limit.toNanos()) == Wait.Outcome.INTERRUPTED) {
            throw new CclException("shrink was interrupted", new InterruptedException());
        }
        return lists;
    }

    /** Only a peer that has gone ends its exchange quietly. Any other failure, such as a shortage here, is this rank's own. */
    private boolean isOver(int peer, Task messages) {
        try {
            return messages.advance() == Progress.DONE;
        } catch (CclException e) {
            if (links.linkGroup.absence(peer) instanceof Failure.Departed(var note) && note.hasRemaining()) {
                adopt(BitSet.valueOf(note), peer);
            } else if (!(e instanceof PeerLostException)) {
                throw e;
            }
            return true;
        }
    }

    private void adopt(BitSet list, int peer) {
        // Taking a peer that has gone on for dead would leave this rank in a rival group of its own.
        if (!list.get(links.rank()) || list.length() > links.size()) {
            throw new PeerLostException(
                    "shrink: rank " + peer + " has gone on without this rank" + links.members.inWorld(List.of(peer)),
                    List.of(peer));
        }
        decided = list;
    }
}
