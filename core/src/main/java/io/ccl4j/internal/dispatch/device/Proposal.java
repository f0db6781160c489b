package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Transfer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * This rank's proposal for some matched messages with one peer. Messages for which both ends have made one proposal are
 * launched as one call. Once they are in the launch queue, the object can serve others.
 */
final class Proposal {
    // On the link, a proposal is a time, and below it these flags.
    static final int BATCH = 1;
    static final int MANY_PEERS = 2;
    private static final int COULD_USE_GROUP = 4;
    private static final int LOCKSTEP = 8;
    private static final int FLAG_BITS = 4;

    /** The order in which both ends launch the messages. */
    private static final Comparator<DeviceMessage> LAUNCH_ORDER =
            Comparator.comparingLong(DeviceMessage::theirProposal).thenComparingLong(DeviceMessage::id);

    final List<DeviceMessage> messages = new ArrayList<>(1);

    private final TransferOperation<?> operation;
    private final DeviceDispatcher dispatcher;
    private final Tickets.Ticket time = new Tickets.Ticket();
    private int peer;
    private long own;
    private int answered;

    Proposal(TransferOperation<?> operation) {
        this.operation = operation;
        dispatcher = operation.dispatcher;
    }

    void send(int flags) {
        peer = messages.getFirst().transfer().peer();
        answered = 0;
        operation.queue.propose(time);
        own = time.number() << FLAG_BITS
                | flags
                | (dispatcher.couldUseGroupFor(peer) ? COULD_USE_GROUP : 0)
                | (operation.suitsLockstep() && dispatcher.lockstep(peer).vote() ? LOCKSTEP : 0);
        for (int i = 0; i < messages.size(); i++) messages.get(i).propose(own);
    }

    /** Polls for the peer's proposals. Once all are here, it puts the messages into the launch queue, and returns true. */
    boolean trySchedule() {
        while (answered < messages.size() && messages.get(answered).haveBothProposed()) answered++;
        if (answered < messages.size()) return false;
        if (messages.size() > 1) messages.sort(LAUNCH_ORDER);
        for (int from = 0, to = 0; from < messages.size(); from = to) {
            long theirs = messages.get(from).theirProposal();
            while (to < messages.size() && messages.get(to).theirProposal() == theirs) to++;
            schedule(from, to, theirs);
        }
        close();
        return true;
    }

    private void schedule(int from, int to, long theirs) {
        List<Transfer> transfers = new ArrayList<>(to - from);
        for (int i = from; i < to; i++) {
            Transfer transfer = messages.get(i).transfer();
            if (transfer.view().numel() > 0) transfers.add(transfer);
        }
        if (transfers.isEmpty()) return;
        long both = own & theirs;
        boolean onGroup = (both & COULD_USE_GROUP) != 0 && ((own | theirs) & MANY_PEERS) != 0;
        dispatcher.lockstep(peer).onVotes((both & LOCKSTEP) != 0);
        DeviceTransfers launch = operation.launchOf(transfers, (both & BATCH) != 0);
        operation.add(launch, onGroup ? dispatcher.whole : dispatcher.streamFor(peer));
        long tieBreak = dispatcher.tieBreak(peer, messages.get(from).id());
        operation.queue.schedule(launch, Math.max(own, theirs) >> FLAG_BITS, tieBreak);
    }

    /** Lets later calls be launched, since all of these are in the queue or never will be. */
    void close() {
        operation.queue.close(time);
        messages.clear();
    }
}
