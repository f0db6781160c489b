package io.ccl4j.transport.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Passes each frame that a link reads to the part that handles it. Guarded by the link's lock. */
final class FrameRouter implements FrameHandler {
    private final Sender sender;
    private final Receiver receiver;
    private final MailboxTable mailboxes;
    private final Retractions retractions;
    private final LinkMapping mapping;
    private final Fastboxes fastboxes;
    private final Liveness liveness;
    private @Nullable String peerReport;

    FrameRouter(
            Sender sender,
            Receiver receiver,
            MailboxTable mailboxes,
            Retractions retractions,
            LinkMapping mapping,
            Fastboxes fastboxes,
            Liveness liveness) {
        this.sender = sender;
        this.receiver = receiver;
        this.mailboxes = mailboxes;
        this.retractions = retractions;
        this.mapping = mapping;
        this.fastboxes = fastboxes;
        this.liveness = liveness;
    }

    /** What the peer gave as its reason for ending the link, or null. */
    @Nullable
    String peerReport() {
        return peerReport;
    }

    /** Most frames are eager, and the JIT compiler inlines this method only while it is short. */
    @Override
    public void onFrame(Frame frame, MemorySegment payload, long offset) {
        if (frame.kind == Frame.Kind.EAGER)
            receiver.onEager(mailboxes.findReceiving(frame.group), frame, payload, offset);
        else onOtherFrame(frame, payload, offset);
    }

    private void onOtherFrame(Frame frame, MemorySegment payload, long offset) {
        switch (frame.kind) {
            case EAGER -> onFrame(frame, payload, offset);
            case OFFER -> receiver.onOffer(mailboxes.findReceiving(frame.group), frame, MappedMemory.NONE);
            case LOAN ->
                receiver.onOffer(mailboxes.findReceiving(frame.group), frame, mapping.readLoan(frame, payload, offset));
            case SHARE -> sender.mappedSends.onShare(frame, payload, offset);
            case PUSHED -> sender.mappedReceives.onPushed(frame.tag);
            case TAKEN -> sender.mappedSends.onTaken(frame.tag);
            case ACCEPT -> sender.onAccept(frame.tag);
            case BODY -> receiver.onBody(frame, payload, offset);
            case EAGER_BODY -> receiver.onEagerBody(mailboxes.findReceiving(frame.group), frame, payload, offset);
            case MORE -> receiver.onMore(frame, payload, offset);
            case CREDIT -> sender.onCredit(frame.size);
            case JOIN -> mailboxes.onJoin(frame);
            case FASTBOX -> fastboxes.onOpened(mailboxes.findReceiving(frame.group), frame);
            case LEAVE -> mailboxes.onLeave(frame, frame.copyPayload(payload, offset));
            case QUESTION -> mailboxes.onQuestion(frame);
            case ANSWER -> mailboxes.onAnswer(frame);
            case DEPARTURE -> mailboxes.onDeparture(frame);
            case RETRACT ->
                retractions.onRetract(mailboxes.findReceiving(frame.group), frame, frame.copyPayload(payload, offset));
            case RETRACTED -> retractions.onRetracted(frame, frame.copyPayload(payload, offset));
            case DEATH -> liveness.onNews(frame.tag, frame.signature);
            case WAKE -> {} // Every frame on the socket makes the reader drain the ring first.
            case ABORT -> peerReport = new String(frame.copyPayload(payload, offset), UTF_8);
        }
    }
}
