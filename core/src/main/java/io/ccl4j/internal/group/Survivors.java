package io.ccl4j.internal.group;

import io.ccl4j.CclException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.op.Idle;
import io.ccl4j.internal.op.Peers;
import io.ccl4j.internal.op.Peers.Message;
import io.ccl4j.internal.op.Peers.Topic;
import io.ccl4j.spi.Task;
import java.time.Duration;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the members of a failed group that go on.
 *
 * <p>In each round a rank tells those that it counts on who they are. It then drops whoever is gone, is silent until the
 * timeout, or is missing from another's list. It stops after a round in which all lists were its own.
 */
record Survivors(Peers peers, Duration timeout) {
    int[] find() {
        var counted = new BitSet();
        counted.set(0, peers.size());
        // Later rounds wait longer, for a rank that began late and is still sitting out its first timeout.
        for (Duration limit = timeout; ; limit = timeout.multipliedBy(2)) {
            Map<Integer, BitSet> lists = exchange(counted, System.nanoTime() + limit.toNanos());
            var answered = new BitSet();
            answered.set(peers.rank());
            lists.keySet().forEach(answered::set);
            if (answered.equals(counted) && lists.values().stream().allMatch(counted::equals)) {
                return counted.stream().toArray();
            }
            lists.values().forEach(answered::and);
            counted = answered;
        }
    }

    private Map<Integer, BitSet> exchange(BitSet counted, long deadline) {
        Map<Integer, BitSet> lists = new HashMap<>();
        Map<Integer, Task> waiting = new HashMap<>();
        counted.stream().filter(peer -> peer != peers.rank()).forEach(peer -> {
            Message told = peers.tell(peer, Topic.SURVIVORS, counted.toByteArray());
            Message heard = peers.listen(peer, Topic.SURVIVORS);
            waiting.put(
                    peer, Task.all(List.of(told, heard)).thenRun(() -> lists.put(peer, BitSet.valueOf(heard.bytes()))));
        });
        var idle = new Idle();
        while (!waiting.isEmpty() && deadline - System.nanoTime() > 0) {
            if (Thread.currentThread().isInterrupted()) {
                throw new CclException("shrink was interrupted", new InterruptedException());
            }
            if (!waiting.entrySet().removeIf(each -> isOver(each.getKey(), each.getValue()))) idle.pause();
        }
        return lists;
    }

    private boolean isOver(int peer, Task messages) {
        try {
            return messages.advance() == Task.Progress.DONE;
        } catch (CclException gone) {
            // Taking such a peer for dead would leave this rank in a rival group of its own.
            if (!peers.hasFailed(peer)) return true;
            throw new PeerLostException("shrink: rank " + peer + " has gone on without this rank", List.of(peer));
        }
    }
}
