package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.control.Matching;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Takes messages with one peer from their announcement into the launch queue: one plain send or receive, or all that a
 * batch has for that peer.
 *
 * <p>Each message is matched on its own, and its two ends then swap proposals for the {@link LaunchOrder}. Messages for
 * which both ends have made one proposal are launched as one call. So a batch proposes when all its messages are
 * matched, and two batches that fit become one call. It proposes sooner only when the peer does, as a plain call will.
 */
final class PeerMessages {
    // A proposal is a time, and below it these flags.
    private static final int BATCH = 1;
    private static final int MANY_PEERS = 2;
    private static final int COULD_USE_GROUP = 4;
    private static final int LOCKSTEP = 8;
    private static final int FLAG_BITS = 4;

    private record Announced(Transfer transfer, LinkMessage message) {}

    private record Matched(Transfer transfer, long id, Matching.Proposal theirs) {}

    private record Round(long own, List<Matched> messages, Task exchange) {}

    private final TransferOperation<?> operation;
    private final DeviceDispatcher dispatcher;
    private final Matching matching;
    private final int flags;
    private final List<Announced> unmatched = new ArrayList<>();
    private final List<Round> rounds = new ArrayList<>();
    private List<Matched> matched = new ArrayList<>();
    private boolean expectsMore;

    PeerMessages(TransferOperation<?> operation, boolean isBatch, boolean hasManyPeers) {
        this.operation = operation;
        dispatcher = operation.dispatcher;
        matching = dispatcher.control.matching();
        flags = (isBatch ? BATCH : 0) | (hasManyPeers ? MANY_PEERS : 0);
    }

    void announce(Transfer transfer, Topic topic, int tag) {
        if (transfer.isSend())
            dispatcher.lockstep(transfer.peer()).unmatchedSends.incrementAndGet();
        LinkMessage message = matching.announce(
                transfer.isSend(),
                transfer.peer(),
                topic,
                tag,
                operation.call().signatureOf(transfer.view()),
                transfer.view().byteSize());
        unmatched.add(new Announced(transfer, message));
    }

    /** Says whether further messages will be announced. */
    void setExpectsMore(boolean more) {
        expectsMore = more;
    }

    /** It is done when every message is in the launch queue. */
    Progress advance() {
        // The peer proposes after it has matched, so whatever its proposal covers is found by the next step.
        boolean peerHasProposed = matched.stream().anyMatch(PeerMessages::hasArrived);
        boolean moved = collectMatches();
        boolean isWhole = unmatched.isEmpty() && !expectsMore;
        if (!matched.isEmpty() && (isWhole || peerHasProposed) && operation.mayEnterQueue()) {
            propose();
            moved = true;
        }
        for (Iterator<Round> open = rounds.iterator(); open.hasNext(); ) {
            Round round = open.next();
            if (round.exchange.advance() != Progress.DONE) continue;
            schedule(round);
            open.remove();
            moved = true;
        }
        if (isWhole && matched.isEmpty() && rounds.isEmpty()) return Progress.DONE;
        return moved ? Progress.MOVED : Progress.IDLE;
    }

    private static boolean hasArrived(Matched message) {
        return message.theirs.arrival().advance() == Progress.DONE;
    }

    private boolean collectMatches() {
        return unmatched.removeIf(each -> {
            if (each.message.advance() != Progress.DONE) return false;
            operation.onMatch();
            Transfer transfer = each.transfer;
            if (transfer.isSend())
                dispatcher.lockstep(transfer.peer()).unmatchedSends.decrementAndGet();
            else if (transfer.isFromAny()) transfer.resolve(each.message.peer(), each.message.userTag());
            long id = matching.idOf(each.message, transfer.isSend());
            return matched.add(new Matched(transfer, id, matching.recvProposal(transfer.peer(), id)));
        });
    }

    private void propose() {
        int peer = matched.getFirst().transfer.peer();
        int ownFlags = flags
                | (dispatcher.couldUseGroupFor(peer) ? COULD_USE_GROUP : 0)
                | (operation.suitsLockstep() && dispatcher.lockstep(peer).vote() ? LOCKSTEP : 0);
        long own = operation.queue.propose() << FLAG_BITS | ownFlags;
        List<Task> exchange = new ArrayList<>();
        for (Matched message : matched) {
            exchange.add(matching.sendProposal(peer, message.id, own));
            exchange.add(message.theirs.arrival());
        }
        rounds.add(new Round(own, matched, Task.all(exchange)));
        matched = new ArrayList<>();
    }

    private void schedule(Round round) {
        int peer = round.messages.getFirst().transfer.peer();
        Map<Long, List<Matched>> byTheirProposal = new TreeMap<>();
        round.messages.stream()
                .filter(message -> message.transfer.view().numel() > 0)
                .sorted(Comparator.comparingLong(Matched::id))
                .forEach(message -> byTheirProposal
                        .computeIfAbsent(message.theirs.value(), _ -> new ArrayList<>())
                        .add(message));
        byTheirProposal.forEach((theirs, messages) -> {
            long both = round.own & theirs;
            boolean onGroup = (both & COULD_USE_GROUP) != 0 && ((round.own | theirs) & MANY_PEERS) != 0;
            dispatcher.lockstep(peer).onVotes((both & LOCKSTEP) != 0);
            List<Transfer> transfers = messages.stream().map(Matched::transfer).toList();
            var launch = new DeviceTransfers(dispatcher, operation.call(), transfers, (both & BATCH) != 0);
            operation.add(launch, onGroup ? dispatcher.whole : dispatcher.streamFor(peer));
            long time = Math.max(round.own, theirs) >> FLAG_BITS;
            operation.queue.schedule(launch, time, dispatcher.tieBreak(peer, messages.getFirst().id));
        });
        operation.queue.close(round.own >> FLAG_BITS);
    }

    /** Gives up what is not in the launch queue yet. */
    void abandon() {
        rounds.forEach(round -> operation.queue.close(round.own >> FLAG_BITS));
        rounds.clear();
        for (Announced each : unmatched) {
            if (each.transfer.isSend())
                dispatcher.lockstep(each.transfer.peer()).unmatchedSends.decrementAndGet();
        }
        unmatched.clear();
    }

    /** Whether none of the messages has met its partner, apart from those that are in the launch queue. */
    boolean isOnlyWaiting() {
        return matched.isEmpty() && rounds.isEmpty();
    }

    Stream<LinkMessage> unmatched() {
        return unmatched.stream().map(Announced::message);
    }

    Stream<Integer> awaited() {
        return Stream.concat(
                unmatched().flatMap(message -> message.awaited().stream()),
                rounds.stream().flatMap(round -> round.exchange.awaited().stream()));
    }
}
