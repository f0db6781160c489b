package io.ccl4j.internal.op;

import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.spi.HostLinks;
import io.ccl4j.spi.Task;
import io.ccl4j.transport.link.Departure;
import io.ccl4j.transport.link.Failure;
import io.ccl4j.transport.link.LinkGroup;
import io.ccl4j.transport.link.Request;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A group's host links, as tasks that fail with the API's exceptions. */
public final class Peers implements HostLinks {
    /** What ccl4j's own messages are about. Their tags are negative, and users' tags are not. */
    public enum Topic {
        CONSENSUS(-1),
        TERMS(-2),
        TRANSFERS(-3),
        COMMUNICATOR_ID(-4),
        OBJECTS(-5),
        SURVIVORS(-6),
        IMPORTERS(-7),
        EXPORTS(-8);

        private final long tag;

        Topic(long tag) {
            this.tag = tag;
        }
    }

    public static final int LARGEST_NOTICE = 64 << 20;

    // Each of these starts a range of tags that holds any int from 0 up.
    private static final long PARTS = 1L << 32;
    private static final long USER_OBJECTS = 2L << 32;
    private static final long CARGO = 3L << 32;

    /** The signature of a self-describing message's header, which is that of no element type. */
    private static final long HEADER = -1;

    private static final DType[] TYPES = DType.values();

    private final LinkGroup links;
    private final int rank;
    private final int size;
    private volatile long collective;

    public Peers(LinkGroup links, int rank, int size) {
        this.links = links;
        this.rank = rank;
        this.size = size;
    }

    @Override
    public int rank() {
        return rank;
    }

    @Override
    public int size() {
        return size;
    }

    @Override
    public Task send(MemorySegment buffer, DType type, int to, int tag) {
        return new Message(sendRequest(to, tag, code(type), buffer), to, null, 0);
    }

    @Override
    public Task recv(MemorySegment buffer, DType type, int from, int tag) {
        return new Message(receiveRequest(from, tag, code(type), buffer), from, type, buffer.byteSize());
    }

    @Override
    public Task sendPart(MemorySegment buffer, int to, int tag) {
        return new Message(sendRequest(to, PARTS + tag, collective, buffer), to, null, 0);
    }

    @Override
    public Task recvPart(MemorySegment buffer, int from, int tag) {
        return new Message(receiveRequest(from, PARTS + tag, collective, buffer), from, null, 0);
    }

    /** Marks the parts that follow as those of a collective with these terms. */
    public void begin(Terms terms) {
        collective = terms.hash();
    }

    public Message sendObject(byte[] bytes, int to, int tag) {
        return new Message(sendRequest(to, USER_OBJECTS + tag, 0, MemorySegment.ofArray(bytes)), to, null, 0);
    }

    public Message recvObject(int from, int tag) {
        return new Message(receiveBytesRequest(from, USER_OBJECTS + tag, 0, LARGEST_NOTICE), from, null, 0);
    }

    /** Headers take their turn among the tensors with tag 0, so that a plain call that meets one finds out. */
    public Message sendHeader(byte[] bytes, int to) {
        return new Message(sendRequest(to, 0, HEADER, MemorySegment.ofArray(bytes)), to, null, 0);
    }

    public Message recvHeader(int from) {
        return new Message(receiveBytesRequest(from, 0, HEADER, LARGEST_NOTICE), from, null, 0);
    }

    /** Sends a tensor that the header with this number has announced. */
    public Task sendCargo(MemorySegment buffer, int to, int number) {
        return new Message(sendRequest(to, CARGO + Integer.toUnsignedLong(number), 0, buffer), to, null, 0);
    }

    public Task recvCargo(MemorySegment buffer, int from, int number) {
        return new Message(receiveRequest(from, CARGO + Integer.toUnsignedLong(number), 0, buffer), from, null, 0);
    }

    /** Sends for a {@link Consensus}, which reads a refusal as an answer. */
    Request sendSigned(MemorySegment buffer, int to, long signature) {
        return sendRequest(to, Topic.CONSENSUS.tag, signature, buffer);
    }

    Request recvSigned(MemorySegment buffer, int from, long signature) {
        return receiveRequest(from, Topic.CONSENSUS.tag, signature, buffer);
    }

    public Message tell(int to, Topic topic, byte[] bytes) {
        return new Message(sendRequest(to, topic.tag, 0, MemorySegment.ofArray(bytes)), to, null, 0);
    }

    public Message listen(int from, Topic topic) {
        return new Message(receiveBytesRequest(from, topic.tag, 0, LARGEST_NOTICE), from, null, 0);
    }

    /** Throws if the peer is known to have left, unless by a close with all its work done. */
    public void checkSound(int peer) {
        Departure news = links.departure();
        if (news != null && news.member() == peer) links.probe(peer);
        Failure absence = links.absence(peer);
        if (absence instanceof Failure.Lost || absence instanceof Failure.Local || (absence != null && hasFailed(peer)))
            throw explain(absence, peer);
    }

    /** Throws if the peer has left in any way. It may take until a later call to find that out. */
    public void checkPresent(int peer) {
        links.probe(peer);
        Failure absence = links.absence(peer);
        if (absence != null) throw explain(absence, peer);
    }

    /** Throws if a member left before all had entered this collective, since it cannot then have done its part. */
    void checkComplete(long sequence) {
        Departure news = links.departure();
        if (news != null && news.member() != rank && sequence >= news.leastProgress()) checkPresent(news.member());
    }

    boolean hasLeft(int peer) {
        return links.absence(peer) != null;
    }

    public boolean hasFailed(int peer) {
        return links.absence(peer) instanceof Failure.Departed(var note) && note.hasRemaining();
    }

    void callRoll() {
        for (int peer = 0; peer < size; peer++) {
            if (peer != rank) links.ask(peer, LinkGroup.PROGRESS);
        }
    }

    /** A peer's answer to the roll call, or -1. */
    long collectivesEntered(int peer) {
        return links.answer(peer, LinkGroup.PROGRESS);
    }

    /** Stops all messages, and tells the peers that this rank has failed or, without a cause, closed the group. */
    public void leave(@Nullable CclException cause) {
        links.leave(cause == null ? new byte[0] : Failures.note(cause));
    }

    /** Records that every member has opened the group. */
    public void markEstablished() {
        links.markEstablished();
    }

    /** Leaves the group, unless this rank has left already, and forgets it. */
    public void close() {
        links.close();
    }

    @SuppressWarnings("EnumOrdinal") // new types are appended, so the numbers stay
    public static byte code(DType type) {
        return (byte) type.ordinal();
    }

    public static DType type(long code) {
        if (code < 0 || code >= TYPES.length) throw new CclException("a peer uses the unknown element type " + code);
        return TYPES[(int) code];
    }

    CclException explain(Failure failure, int peer) {
        return switch (failure) {
            case Failure.Departed(var note) -> Failures.fromNote(note.duplicate(), peer, rank);
            case Failure.Lost(var reason) ->
                new PeerLostException("rank " + peer + " is gone: " + reason, List.of(peer));
            case Failure.Local(var reason, var cause) -> new CclException(reason, List.of(), cause);
            case Failure.Closed() -> new CclException("the group is closed");
            case Failure.Fault(var cause) -> new CclException("the tensor's memory is unusable: " + cause, cause);
            case Failure.Mismatch _ ->
                new MismatchException("rank " + peer + " is making another kind of call", List.of(rank, peer));
        };
    }

    private Request sendRequest(int to, long tag, long signature, MemorySegment buffer) {
        var request = new Request();
        links.send(request, to, tag, signature, buffer, 0, buffer.byteSize());
        return request;
    }

    private Request receiveRequest(int from, long tag, long signature, MemorySegment buffer) {
        var request = new Request();
        links.receive(request, from, tag, signature, buffer, 0, buffer.byteSize());
        return request;
    }

    private Request receiveBytesRequest(int from, long tag, long signature, int limit) {
        var request = new Request();
        links.receiveBytes(request, from, tag, signature, limit);
        return request;
    }

    /** One message on its way. */
    public final class Message implements Task {
        private final Request request;
        private final int peer;
        private final @Nullable DType wanted;
        private final long wantedBytes;

        private Message(Request request, int peer, @Nullable DType wanted, long wantedBytes) {
            this.request = request;
            this.peer = peer;
            this.wanted = wanted;
            this.wantedBytes = wantedBytes;
        }

        @Override
        public Progress advance() {
            boolean moved = request.poll();
            if (!request.isDone()) return moved ? Progress.MOVED : Progress.IDLE;
            Failure failure = request.failure();
            if (failure == null) return Progress.DONE;
            if (failure instanceof Failure.Mismatch(long bytes, long code) && wanted != null) {
                if (code == HEADER) throw Mismatches.ofDescription(peer, rank);
                DType sent = type(code);
                throw Mismatches.ofMessage(
                        peer, bytes / sent.byteSize(), sent, rank, wantedBytes / wanted.byteSize(), wanted);
            }
            if (failure instanceof Failure.Mismatch && request.signature() == HEADER)
                throw Mismatches.ofDescription(rank, peer);
            throw explain(failure, peer);
        }

        @Override
        public List<Integer> awaited() {
            return List.of(peer);
        }

        /** What {@link #listen} has received. */
        public byte[] bytes() {
            return request.bytes();
        }
    }
}
