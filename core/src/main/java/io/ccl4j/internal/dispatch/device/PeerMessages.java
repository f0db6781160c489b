package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes messages with one peer from their announcement into the launch queue: one plain send or receive, or all that a
 * batch has for that peer. It can then do so again.
 *
 * <p>Each message is matched on its own. A batch makes its {@link Proposal} when all its messages are matched, so that two
 * batches that fit become one call. It proposes sooner only when the peer does, as a plain call will.
 */
final class PeerMessages {
    private final TransferOperation<?> operation;
    private final boolean isBatch;
    private final boolean hasManyPeers;
    private final List<DeviceMessage> unmatched = new ArrayList<>(1);

    /** The proposals that the peer has not answered in full. */
    private final List<Proposal> open = new ArrayList<>(1);

    /** Collects the messages that have been matched since the latest proposal. */
    private @Nullable Proposal next;

    private @Nullable Proposal spareProposal;
    private @Nullable DeviceMessage spareMessage;
    private boolean expectsMore;

    /** Whether the {@link BatchConnector} has held the next proposal back. It then prefers the group's communicator. */
    private boolean wasHeld;

    PeerMessages(TransferOperation<?> operation, boolean isBatch, boolean hasManyPeers) {
        this.operation = operation;
        this.isBatch = isBatch;
        this.hasManyPeers = hasManyPeers;
    }

    void announce(Transfer transfer, Topic topic, int tag) {
        DeviceMessage message = spareMessage != null ? spareMessage : new DeviceMessage(operation.dispatcher);
        spareMessage = null;
        unmatched.add(message);
        message.announce(transfer, topic, tag, operation.call().signatureOf(transfer.view()));
    }

    /** Says whether further messages will be announced. */
    void setExpectsMore(boolean more) {
        expectsMore = more;
    }

    /** It is done when every message is in the launch queue. */
    Progress advance() {
        // The peer proposes after it has matched, so whatever its proposal covers is found by the next step.
        boolean peerHasProposed = next != null && hasPeerProposed(next.messages);
        boolean moved = collectMatches();
        boolean isWhole = unmatched.isEmpty() && !expectsMore;
        boolean isHeld =
                next != null && operation.dispatcher.connector.holds(operation, next.messages, peerHasProposed);
        wasHeld |= isHeld;
        if (next != null && !isHeld && (isWhole || peerHasProposed) && operation.mayEnterQueue()) {
            open.add(next);
            next = null;
            boolean prefersGroup = (hasManyPeers || wasHeld) && operation.dispatcher.groupCanCarryMessages();
            wasHeld = false;
            open.getLast().send((isBatch ? Proposal.BATCH : 0) | (prefersGroup ? Proposal.PREFERS_GROUP : 0));
            moved = true;
        }
        for (int i = open.size() - 1; i >= 0; i--) {
            DeviceMessage any = open.get(i).messages.getFirst();
            if (!open.get(i).trySchedule()) continue;
            spareProposal = open.remove(i);
            spareMessage = any;
            moved = true;
        }
        if (isWhole && isOnlyWaiting()) return Progress.DONE;
        return moved ? Progress.MOVED : Progress.IDLE;
    }

    private static boolean hasPeerProposed(List<DeviceMessage> matched) {
        for (int i = 0; i < matched.size(); i++) {
            if (matched.get(i).hasPeerProposed()) return true;
        }
        return false;
    }

    /** The list stays whole if a poll throws. */
    private boolean collectMatches() {
        int kept = 0;
        int polled = 0;
        try {
            for (; polled < unmatched.size(); polled++) {
                DeviceMessage message = unmatched.get(polled);
                if (message.isMatched()) onMatch(message);
                else if (kept++ != polled) unmatched.set(kept - 1, message);
            }
        } finally {
            if (kept == 0 && polled == unmatched.size()) unmatched.clear();
            else if (kept < polled) unmatched.subList(kept, polled).clear();
        }
        return kept < polled;
    }

    private void onMatch(DeviceMessage message) {
        operation.onMatch();
        message.onMatch();
        if (next == null) next = spareProposal != null ? spareProposal : new Proposal(operation);
        spareProposal = null;
        next.messages.add(message);
    }

    /** Gives up what is not in the launch queue yet. */
    void abandon() {
        open.forEach(Proposal::giveTimeBack);
        open.clear();
        unmatched.forEach(DeviceMessage::onAbandoned);
        unmatched.clear();
    }

    /** Whether none of the messages has met its partner, apart from those that are in the launch queue. */
    boolean isOnlyWaiting() {
        return next == null && open.isEmpty();
    }

    Stream<LinkMessage> unmatched() {
        return unmatched.stream().map(DeviceMessage::announcement);
    }

    Stream<Integer> awaited() {
        return Stream.<Task>concat(unmatched(), open.stream()).flatMap(each -> each.awaited().stream());
    }
}
