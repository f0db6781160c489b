package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.Envelope;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.internal.util.Spare;
import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import io.ccl4j.transport.link.Failure;
import io.ccl4j.transport.link.LinkGroup;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One group's messages on the links. Each has a signature, and a receive with another signature refuses it: a tensor is
 * signed with its {@link TensorSignature}, and a part of a collective with that collective's fingerprint.
 */
public final class GroupLinks implements HostLinks {
    final LinkGroup linkGroup;
    final Members members;

    private final Spare<LinkMessage> spare = new Spare<>();

    /** The fingerprint of the running collective. Collectives run one at a time, and each hands over to the next. */
    private volatile long collective;

    GroupLinks(LinkGroup linkGroup, Members members) {
        this.linkGroup = linkGroup;
        this.members = members;
    }

    @Override
    public int rank() {
        return members.rank();
    }

    @Override
    public int size() {
        return members.size();
    }

    @Override
    public String host(int rank) {
        return members.host(rank);
    }

    @Override
    public Task send(MemorySegment buffer, DType type, int to, int tag) {
        long linkTag = Topic.TENSORS.linkTag(tag);
        long signature = TensorSignature.of(type);
        if (linkGroup.trySendNow(to, linkTag, signature, buffer)) return Task.done();
        return post(reusedMessage(), true, to, linkTag, signature, buffer, buffer.byteSize());
    }

    @Override
    public Task recv(MemorySegment buffer, DType type, int from, int tag) {
        return post(
                reusedMessage(),
                false,
                from,
                Topic.TENSORS.linkTag(tag),
                TensorSignature.of(type),
                buffer,
                buffer.byteSize());
    }

    /**
     * Starts to send or receive a tensor, or without a buffer only to match it. The peer and the tag of a receive may be
     * {@link ControlPlane#ANY}.
     */
    public LinkMessage post(
            boolean isSend,
            int peer,
            Topic topic,
            int tag,
            long signature,
            @Nullable MemorySegment buffer,
            long bytes) {
        return post(new LinkMessage(this), isSend, peer, topic.linkTag(tag), signature, buffer, bytes);
    }

    LinkMessage post(
            LinkMessage message,
            boolean isSend,
            int peer,
            long tag,
            long signature,
            @Nullable MemorySegment buffer,
            long bytes) {
        message.expecting(!isSend, bytes);
        if (isSend) linkGroup.send(message, peer, tag, signature, buffer, 0, bytes);
        else if (peer == ControlPlane.ANY) linkGroup.receiveAny(message, tag, signature, buffer, bytes);
        else linkGroup.receive(message, peer, tag, signature, buffer, 0, bytes);
        return message;
    }

    Optional<Envelope> probe() {
        return linkGroup.peek(Topic.TENSORS.linkTag(ControlPlane.ANY)).map(message -> {
            DType type = TensorSignature.type(message.signature());
            return new Envelope(message.member(), (int) message.tag(), type, message.size() / type.byteSize());
        });
    }

    /** Takes back a task that has succeeded. If it is one of these links' messages, the next tensor will use it. */
    public void recycle(Task succeeded) {
        if (succeeded instanceof LinkMessage message && message.isOn(this)) spare.put(message);
    }

    /** Signs the parts that follow as those of the collective with this fingerprint. */
    public void beginCollective(long fingerprint) {
        collective = fingerprint;
    }

    @Override
    public Task sendPart(MemorySegment buffer, int to, int tag) {
        return send(to, Topic.PARTS, tag, collective, buffer);
    }

    @Override
    public Task recvPart(MemorySegment buffer, int from, int tag) {
        return recv(from, Topic.PARTS, tag, collective, buffer);
    }

    public Task send(int to, Topic topic, int tag, long signature, MemorySegment buffer) {
        var message = new LinkMessage(this);
        linkGroup.send(message, to, topic.linkTag(tag), signature, buffer, 0, buffer.byteSize());
        return message;
    }

    public LinkMessage recv(int from, Topic topic, int tag, long signature, MemorySegment buffer) {
        var message = new LinkMessage(this);
        linkGroup.receive(message, from, topic.linkTag(tag), signature, buffer, 0, buffer.byteSize());
        return message;
    }

    /** Receives an empty message with any signature. */
    void recvSignature(LinkMessage message, int from, Topic topic, int tag) {
        message.ignoreSignatureBits(-1);
        linkGroup.receive(message, from, topic.linkTag(tag), 0, MemorySegment.NULL, 0, 0);
    }

    /** Takes and forgets an empty message of a series. One that lies in a fastbox needs no poll for that. */
    void dropInTurn(int from, Topic topic, int turn) {
        var message = new LinkMessage(this);
        message.ignoreSignatureBits(-1);
        linkGroup.receiveInTurn(message, from, topic.linkTag(turn), 0, MemorySegment.NULL, 0, 0);
    }

    Task sendBytes(int to, Topic topic, int tag, long signature, byte[] bytes) {
        return send(to, topic, tag, signature, MemorySegment.ofArray(bytes));
    }

    /** Receives a message whose length only its sender knows. */
    LinkMessage recvBytes(int from, Topic topic, int tag, long signature) {
        var message = new LinkMessage(this);
        linkGroup.receiveBytes(message, from, topic.linkTag(tag), signature, ControlPlane.MAX_MESSAGE_BYTES);
        return message;
    }

    /** Stops all messages, and gives the peers the cause. */
    void leave(CclException cause) {
        linkGroup.leave(Failures.note(cause));
    }

    /**
     * Reads what the peer, or {@link ControlPlane#ALL} ranks, have sent. After a pause the event loop may not have yet.
     */
    void refresh(int peer) {
        members.partners(peer).forEach(linkGroup::refresh);
    }

    /** Whether the peer has failed and said so, as opposed to having closed the group or died. */
    boolean hasFailed(int peer) {
        return linkGroup.absence(peer) instanceof Failure.Departed(var note) && note.hasRemaining();
    }

    void requirePresent(int peer) {
        linkGroup.probe(peer);
        Failure absence = linkGroup.absence(peer);
        if (absence != null) throw explain(absence, peer);
    }

    CclException explain(Failure failure, int peer) {
        return switch (failure) {
            case Failure.Departed(var note) -> Failures.fromNote(note.duplicate(), peer, rank());
            case Failure.Lost(var reason) ->
                new PeerLostException("rank " + peer + " is gone: " + reason, List.of(peer));
            case Failure.Deserted() ->
                new PeerLostException("all the other ranks have left the group", members.others());
            case Failure.Cancelled() -> new CclException("the message was cancelled");
            case Failure.Closed() -> new CclException("the group is closed");
            case Failure.Local(var reason, var cause) -> new CclException(reason, cause);
            case Failure.Fault(var cause) -> new CclException("the tensor's memory is unusable: " + cause, cause);
            case Failure.Mismatch _ ->
                new MismatchException("rank " + peer + " is making another kind of call", List.of(rank(), peer));
        };
    }

    private LinkMessage reusedMessage() {
        LinkMessage message = spare.take();
        return message != null ? message : new LinkMessage(this);
    }
}
