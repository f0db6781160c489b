package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.control.Matching;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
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

    /** The order in which both ends launch the messages of a round. Those with one proposal of the peer's are one call. */
    private static final Comparator<Matched> LAUNCH_ORDER =
            Comparator.comparingLong(Matched::theirProposal).thenComparingLong(Matched::id);

    private record Announced(Transfer transfer, LinkMessage message) {}

    private record Matched(Transfer transfer, long id, LinkMessage answer) {
        long theirProposal() {
            return answer.signature();
        }
    }

    private record Round(long own, List<Matched> messages, Task exchange) {}

    private final TransferOperation<?> operation;
    private final DeviceDispatcher dispatcher;
    private final Matching matching;
    private final int flags;
    private final List<Announced> unmatched = new ArrayList<>(1);
    private final List<Round> rounds = new ArrayList<>(1);
    private final List<Matched> matched = new ArrayList<>(1);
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
        boolean peerHasProposed = hasPeerProposed();
        boolean moved = collectMatches();
        boolean isWhole = unmatched.isEmpty() && !expectsMore;
        if (!matched.isEmpty() && (isWhole || peerHasProposed) && operation.mayEnterQueue()) {
            propose();
            moved = true;
        }
        for (int i = rounds.size() - 1; i >= 0; i--) {
            if (rounds.get(i).exchange.advance() != Progress.DONE) continue;
            schedule(rounds.get(i));
            rounds.remove(i);
            moved = true;
        }
        if (isWhole && matched.isEmpty() && rounds.isEmpty()) return Progress.DONE;
        return moved ? Progress.MOVED : Progress.IDLE;
    }

    private boolean hasPeerProposed() {
        for (int i = 0; i < matched.size(); i++) {
            if (matched.get(i).answer.advance() == Progress.DONE) return true;
        }
        return false;
    }

    /** A poll that finds no match makes no garbage. */
    private boolean collectMatches() {
        boolean any = false;
        for (int i = 0; i < unmatched.size() && !any; i++)
            any = unmatched.get(i).message.advance() == Progress.DONE;
        return any && unmatched.removeIf(this::tryMatch);
    }

    private boolean tryMatch(Announced each) {
        if (each.message.advance() != Progress.DONE) return false;
        operation.onMatch();
        Transfer transfer = each.transfer;
        if (transfer.isSend())
            dispatcher.lockstep(transfer.peer()).unmatchedSends.decrementAndGet();
        else if (transfer.isFromAny()) transfer.resolve(each.message.peer(), each.message.userTag());
        long id = matching.idOf(each.message, transfer.isSend());
        return matched.add(new Matched(transfer, id, matching.recvProposal(transfer.peer(), id)));
    }

    private void propose() {
        int peer = matched.getFirst().transfer.peer();
        int ownFlags = flags
                | (dispatcher.couldUseGroupFor(peer) ? COULD_USE_GROUP : 0)
                | (operation.suitsLockstep() && dispatcher.lockstep(peer).vote() ? LOCKSTEP : 0);
        long own = operation.queue.propose() << FLAG_BITS | ownFlags;
        List<Task> exchange = new ArrayList<>(2 * matched.size());
        for (Matched message : matched) {
            exchange.add(matching.sendProposal(peer, message.id, own));
            exchange.add(message.answer);
        }
        rounds.add(new Round(own, new ArrayList<>(matched), Task.all(exchange)));
        matched.clear();
    }

    private void schedule(Round round) {
        List<Matched> messages = round.messages;
        messages.removeIf(message -> message.transfer.view().numel() == 0);
        if (messages.size() > 1) messages.sort(LAUNCH_ORDER);
        for (int from = 0, to = 0; from < messages.size(); from = to) {
            Matched first = messages.get(from);
            List<Transfer> transfers = new ArrayList<>(1);
            while (to < messages.size() && messages.get(to).theirProposal() == first.theirProposal())
                transfers.add(messages.get(to++).transfer);
            schedule(transfers, round.own, first.theirProposal(), first.id);
        }
        operation.queue.close(round.own >> FLAG_BITS);
    }

    private void schedule(List<Transfer> transfers, long own, long theirs, long firstId) {
        int peer = transfers.getFirst().peer();
        long both = own & theirs;
        boolean onGroup = (both & COULD_USE_GROUP) != 0 && ((own | theirs) & MANY_PEERS) != 0;
        dispatcher.lockstep(peer).onVotes((both & LOCKSTEP) != 0);
        var launch = new DeviceTransfers(dispatcher, operation.call(), transfers, (both & BATCH) != 0);
        operation.add(launch, onGroup ? dispatcher.whole : dispatcher.streamFor(peer));
        operation.queue.schedule(launch, Math.max(own, theirs) >> FLAG_BITS, dispatcher.tieBreak(peer, firstId));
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
