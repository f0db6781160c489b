package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Transfer;
import io.ccl4j.internal.control.LinkMessage;
import io.ccl4j.internal.control.Matching;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task.Progress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What the two ends of one message say on the host before they launch it: they match it, and then swap proposals for the
 * {@link LaunchOrder}. After that, the object can serve another message.
 */
final class DeviceMessage {
    private final DeviceDispatcher dispatcher;
    private final Matching matching;

    /** The announcement and, once that is matched, this end's proposal. */
    private final LinkMessage own;

    private final LinkMessage theirs;
    private @Nullable Transfer transfer;
    private long id;

    DeviceMessage(DeviceDispatcher dispatcher) {
        this.dispatcher = dispatcher;
        matching = dispatcher.control.matching();
        own = matching.newMessage();
        theirs = matching.newMessage();
    }

    void announce(Transfer next, Topic topic, int tag, long signature) {
        transfer = next;
        countUnmatchedSend(1);
        matching.announce(
                own,
                next.isSend(),
                next.peer(),
                topic,
                tag,
                signature,
                next.view().byteSize());
    }

    /** Polls the announcement. Once it has met its partner, {@link #onMatch()} follows. */
    boolean isMatched() {
        return own.advance() == Progress.DONE;
    }

    void onMatch() {
        countUnmatchedSend(-1);
        if (transfer().isFromAny()) transfer().resolve(own.peer(), own.userTag());
        id = matching.idOf(own, transfer().isSend());
        matching.recvProposal(theirs, transfer().peer(), id);
    }

    /** Called in place of {@link #onMatch()}. */
    void onAbandoned() {
        countUnmatchedSend(-1);
    }

    void propose(long proposal) {
        matching.sendProposal(own, transfer().peer(), id, proposal);
    }

    boolean hasPeerProposed() {
        return theirs.advance() == Progress.DONE;
    }

    boolean haveBothProposed() {
        return hasPeerProposed() && own.advance() == Progress.DONE;
    }

    long theirProposal() {
        return theirs.signature();
    }

    /** See {@link Matching#idOf}. */
    long id() {
        return id;
    }

    Transfer transfer() {
        return Objects.requireNonNull(transfer);
    }

    LinkMessage announcement() {
        return own;
    }

    private void countUnmatchedSend(int change) {
        if (transfer().isSend())
            dispatcher.lockstep(transfer().peer()).unmatchedSends.addAndGet(change);
    }
}
