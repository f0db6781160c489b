package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.Exchange;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * This rank's proposal for some matched messages with one peer. Messages for which both ends have made one proposal are
 * launched as one call. Once they are in the launch queue, the object can serve others.
 *
 * <p>A plain message on an idle device gets a <em>firm</em> proposal, which is sent from the head of the queue. If the
 * peer's is firm too, the two proposals are the commitment, and both ranks launch at once. If not, it counts as any other.
 */
final class Proposal implements Exchange {
    // On the link, a proposal is a time, and below it these flags.
    static final int BATCH = 1;
    static final int PREFERS_GROUP = 2;
    private static final int HAS_NO_PAIR = 4;
    private static final int LOCKSTEP = 8;
    private static final int FIRM = 16;
    private static final int FLAG_BITS = 5;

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

    /** The call of a firm proposal. While that has the head of the queue, the queue's thread polls the message. */
    private @Nullable DeviceTransfers firm;

    private boolean atHead;

    Proposal(TransferOperation<?> operation) {
        this.operation = operation;
        dispatcher = operation.dispatcher;
    }

    void send(int flags) {
        Transfer first = messages.getFirst().transfer();
        peer = first.peer();
        answered = 0;
        firm = null;
        boolean isFirst = operation.queue.propose(time);
        // The device's thread may be connecting the pair just now, so this one look settles both the flag and the
        // stream.
        CommStream connected = dispatcher.connectedStreamFor(peer);
        own = time.number() << FLAG_BITS
                | flags
                | (connected == null ? HAS_NO_PAIR : 0)
                | (operation.suitsLockstep() && dispatcher.lockstep(peer).vote() ? LOCKSTEP : 0);
        boolean isPlain = (flags & BATCH) == 0 && first.view().numel() > 0;
        // A new communicator's id has to cross before the commitment, so its first message is never firm.
        if (isFirst && isPlain && connected != null && trySendFirm(first, connected)) return;
        for (int i = 0; i < messages.size(); i++) messages.get(i).propose(own);
    }

    private boolean trySendFirm(Transfer transfer, CommStream stream) {
        firm = operation.launchOf(List.of(transfer), false);
        operation.add(firm, stream);
        firm.commitBy(this);
        atHead = operation.queue.tryStartFirst(firm);
        return atHead;
    }

    /** Polls for the peer's proposals. Returns true once the messages are in the launch queue, or have left it. */
    boolean trySchedule() {
        if (firm != null && atHead) {
            if (!firm.isOnStream() && firm.failedAttempt() == null) return false;
        } else {
            while (answered < messages.size() && messages.get(answered).haveBothProposed()) answered++;
            if (answered < messages.size()) return false;
        }
        if (firm != null) settle(firm);
        else scheduleAll();
        giveTimeBack();
        messages.clear();
        return true;
    }

    private void settle(DeviceTransfers launch) {
        DeviceMessage only = messages.getFirst();
        noteVotes(only);
        if (launch.isOnStream()) return;
        launch.requeue();
        schedule(launch, only);
    }

    private void scheduleAll() {
        if (messages.size() > 1) messages.sort(LAUNCH_ORDER);
        for (int from = 0, to = 0; from < messages.size(); from = to) {
            DeviceMessage first = messages.get(from);
            List<Transfer> transfers = new ArrayList<>(1);
            for (; to < messages.size() && messages.get(to).theirProposal() == first.theirProposal(); to++) {
                Transfer transfer = messages.get(to).transfer();
                if (transfer.view().numel() > 0) transfers.add(transfer);
            }
            if (!transfers.isEmpty()) schedule(transfers, first);
        }
    }

    private void schedule(List<Transfer> transfers, DeviceMessage first) {
        long both = own & first.theirProposal();
        boolean onGroup = (both & HAS_NO_PAIR) != 0 && ((own | first.theirProposal()) & PREFERS_GROUP) != 0;
        noteVotes(first);
        DeviceTransfers launch = operation.launchOf(transfers, (both & BATCH) != 0);
        operation.add(launch, onGroup ? dispatcher.whole : dispatcher.streamFor(peer));
        schedule(launch, first);
    }

    private void schedule(DeviceTransfers launch, DeviceMessage first) {
        long latest = Math.max(own, first.theirProposal()) >> FLAG_BITS;
        operation.queue.schedule(launch, latest, dispatcher.tieBreak(peer, first.id()));
    }

    private void noteVotes(DeviceMessage answer) {
        dispatcher.lockstep(peer).onVotes((own & answer.theirProposal() & LOCKSTEP) != 0);
    }

    /** Lets later calls be launched, since all of these are in the queue or never will be. */
    void giveTimeBack() {
        operation.queue.close(time);
    }

    // The exchange of a firm proposal.

    @Override
    public void open(int with, long number, boolean willing) {
        messages.getFirst().propose(own | FIRM);
    }

    @Override
    public Progress advance() {
        return messages.getFirst().haveBothProposed() ? Progress.DONE : Progress.IDLE;
    }

    @Override
    public boolean takeDeclined() {
        return (messages.getFirst().theirProposal() & FIRM) == 0;
    }

    @Override
    public List<Integer> awaited() {
        return List.of(peer);
    }
}
