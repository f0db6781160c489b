package io.ccl4j.transport.link;

import io.ccl4j.transport.link.Frame.Kind;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/**
 * A link's mailboxes, and the frames by which its two ends join and leave groups. Guarded by the link's lock.
 *
 * <p>Before its first use of a mailbox, a rank writes a JOIN frame in line with its messages. Only that frame makes a
 * mailbox for a group that the reader has not opened yet. So a message for a group without a mailbox is for a closed
 * group, and is dropped.
 *
 * <p>A rank that leaves a group sends LEAVE to the peers that it is linked to, and connects to no others. When it
 * closes the group, it removes its mailboxes without waiting for any peer. A peer that was not told, or was told before
 * it had opened the group, finds out when it sends JOIN or QUESTION, because the reply for a closed group is LEAVE.
 *
 * <p>Those frames say whether the group is <em>established</em>, meaning that every member has opened it. An
 * established group that this rank does not have must therefore be closed, so recognising it takes no record. Only the
 * notes of failed groups, and groups that never became established, need {@link ClosedGroups}.
 */
final class MailboxTable {
    /** The most groups that the peer may have joined before this rank opens them. */
    static final int MAX_UNOPENED = 1024;

    private static final byte[] EMPTY_NOTE = {};

    private final Link link;
    private final Sender sender;
    private final Receiver receiver;
    private final ControlQueue controls;
    private final ClosedGroups closedGroups;
    private final Map<Long, Mailbox> mailboxes = new HashMap<>();
    private final SequencedSet<Mailbox> unopened = new LinkedHashSet<>();

    /** The mailbox of the latest message, which spares the next one a look-up and the boxing of its key. */
    private @Nullable Mailbox latest;

    MailboxTable(Link link, Sender sender, Receiver receiver, ControlQueue controls, ClosedGroups closedGroups) {
        this.link = link;
        this.sender = sender;
        this.receiver = receiver;
        this.controls = controls;
        this.closedGroups = closedGroups;
    }

    int size() {
        return mailboxes.size();
    }

    /** The mailbox that takes a group's messages, or null if this rank has left or closed the group. */
    @Nullable
    Mailbox findReceiving(long group) {
        Mailbox mailbox = latest;
        if (mailbox == null || mailbox.group != group) {
            mailbox = mailboxes.get(group);
            latest = mailbox;
        }
        return mailbox == null || mailbox.left ? null : mailbox;
    }

    // What this rank does.

    /** Opens the mailbox for one member of a group. {@code linkFailure} is why the link has ended, if it has. */
    Mailbox open(Membership group, int member, @Nullable Failure linkFailure) {
        Mailbox mailbox = mailboxes.computeIfAbsent(group.id, id -> new Mailbox(link, id));
        unopened.remove(mailbox);
        mailbox.membership = group;
        mailbox.member = member;
        Failure gone = mailbox.peerGone != null ? mailbox.peerGone : linkFailure;
        mailbox.peerGone = gone;
        if (gone != null) group.onPeerGone(member, gone);
        return mailbox;
    }

    void ask(Mailbox mailbox, long question, long serial) {
        if (mailbox.left || mailbox.peerGone != null) return;
        controls.offer(Frame.of(Kind.QUESTION, mailbox.group, question, mailbox.establishedFlag(), serial));
    }

    /** Repeats a JOIN that a silent peer may have taken for the start of a new group, when it had closed this one. */
    void onEstablished(Mailbox mailbox) {
        if (mailbox.joinSent && !mailbox.peerJoined && !mailbox.left && mailbox.peerGone == null) sender.join(mailbox);
    }

    void gossip(Mailbox mailbox, Departure departure) {
        if (mailbox.left || mailbox.peerGone != null) return;
        controls.offer(Frame.of(
                Kind.DEPARTURE,
                mailbox.group,
                departure.member(),
                departure.leastProgress(),
                mailbox.membership().failedMember()));
    }

    /** Leaves a group. {@code linked} is whether either rank has connected to the other. */
    void leave(Mailbox mailbox, boolean linked) {
        mailbox.left = true;
        failRequests(mailbox, new Failure.Closed());
        receiver.discard(mailbox);
        Membership group = mailbox.membership();
        // The other member of a watched group never joins it, so a LEAVE frame is its only way to find out.
        if (linked || (group.isWatched() && mailbox.peerGone == null)) {
            controls.send(Frame.of(Kind.LEAVE, mailbox.group, 0, mailbox.establishedFlag(), 0), group.note());
        }
    }

    void remove(Mailbox mailbox) {
        receiver.discard(mailbox);
        mailboxes.remove(mailbox.group, mailbox);
        unopened.remove(mailbox);
        latest = null;
    }

    void onLinkEnded(Failure why) {
        for (Mailbox mailbox : mailboxes.values()) onPeerGone(mailbox, why);
    }

    void discardMessages() {
        mailboxes.values().forEach(receiver::discard);
    }

    // What the peer does.

    void onJoin(Frame frame) {
        if (replyIfLeft(frame)) return;
        Mailbox mailbox = mailboxes.get(frame.group);
        if (mailbox == null) {
            if (unopened.size() == MAX_UNOPENED) remove(oldestAbandoned());
            mailbox = new Mailbox(link, frame.group);
            mailboxes.put(frame.group, mailbox);
            unopened.add(mailbox);
        }
        mailbox.peerJoined = true;
    }

    void onLeave(Frame frame, byte[] note) {
        Mailbox mailbox = mailboxes.get(frame.group);
        if (mailbox == null) return;
        if (mailbox.membership == null && frame.saysEstablished()) remove(mailbox);
        else onPeerGone(mailbox, new Failure.Departed(ByteBuffer.wrap(note)));
    }

    void onQuestion(Frame frame) {
        if (replyIfLeft(frame)) return;
        Mailbox mailbox = mailboxes.get(frame.group);
        long answer = mailbox == null || mailbox.membership == null
                ? 0
                : mailbox.membership.answer(mailbox.member, frame.tag);
        if (answer >= 0) controls.offer(Frame.of(Kind.ANSWER, frame.group, frame.tag, answer, frame.signature));
    }

    void onAnswer(Frame frame) {
        Mailbox mailbox = mailboxes.get(frame.group);
        if (mailbox != null) mailbox.questions.onAnswer(frame.tag, frame.signature, frame.size);
    }

    void onDeparture(Frame frame) {
        Mailbox mailbox = mailboxes.get(frame.group);
        if (mailbox == null || mailbox.membership == null) return;
        mailbox.membership.onFailed(frame.signature);
        mailbox.membership.onDeparture(frame.tag, frame.size);
    }

    /** If this rank has left or closed the frame's group, tells the peer so and returns true. */
    private boolean replyIfLeft(Frame frame) {
        Mailbox mailbox = mailboxes.get(frame.group);
        byte[] note;
        if (mailbox != null && mailbox.membership != null) {
            if (!mailbox.left) return false;
            note = mailbox.membership.note();
        } else {
            note = closedGroups.note(frame.group);
            if (note == null && !frame.saysEstablished()) return false;
            if (mailbox != null) remove(mailbox);
        }
        controls.offer(Frame.of(Kind.LEAVE, frame.group, 0, 0, 0), note == null ? EMPTY_NOTE : note);
        return true;
    }

    /** The oldest group that the peer has joined and left again, and that this rank has never opened. */
    private Mailbox oldestAbandoned() {
        for (Mailbox mailbox : unopened) {
            if (mailbox.peerGone != null) return mailbox;
        }
        throw new ProtocolViolation("to over " + MAX_UNOPENED + " unknown groups");
    }

    private void onPeerGone(Mailbox mailbox, Failure why) {
        if (mailbox.peerGone != null) return;
        mailbox.peerGone = why;
        failRequests(mailbox, why);
        if (mailbox.membership != null && !mailbox.left) mailbox.membership.onPeerGone(mailbox.member, why);
    }

    private void failRequests(Mailbox mailbox, Failure why) {
        sender.fail(mailbox, why);
        receiver.fail(mailbox, why);
    }
}
