package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.MappedMemory.NONE;

import io.ccl4j.kernels.BulkCopy;
import io.ccl4j.kernels.MappedFiles;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What the two ends of a link can map of each other's memory. Guarded by the link's lock. */
final class LinkMapping {
    /** The most that one turn copies, so that a large message holds up neither the link nor a deadline. */
    static final long CHUNK = 256 << 10;

    /** The payload of a frame that names a loan: the id of the lender's memory, the loan and its size. */
    private static final int LOAN_BYTES = 3 * Long.BYTES;

    private final Endpoint endpoint;
    private final long[] words = new long[LOAN_BYTES / Long.BYTES];
    private final MemorySegment payload = MemorySegment.ofArray(words);
    private long peerId = NONE;
    private boolean attachTried;
    private MappedMemory.@Nullable Peer peer;
    private long copies;

    LinkMapping(Endpoint endpoint) {
        this.endpoint = endpoint;
    }

    /** Lends a part of a request's memory, if it can be mapped. */
    long lend(Request request, long start, long bytes) {
        MappedMemory own = endpoint.mappedMemory();
        return own == null ? NONE : own.lend(request.memory(), request.offset() + start, bytes);
    }

    /** This rank's memory, once it has made a loan or attached the peer's memory. */
    MappedMemory own() {
        return Objects.requireNonNull(endpoint.mappedMemory());
    }

    /** Attaches the peer's memory on first use. Returns null if that is out of reach. */
    MappedMemory.@Nullable Peer peer() {
        if (!attachTried) {
            attachTried = true;
            MappedMemory own = endpoint.mappedMemory();
            peer = own == null ? null : own.attach(peerId);
        }
        return peer;
    }

    /** Writes a frame whose payload names a loan. */
    boolean tryWrite(FrameWriter to, Frame frame, long loan, long bytes) {
        words[0] = own().id();
        words[1] = loan;
        words[2] = bytes;
        frame.length = LOAN_BYTES;
        return to.tryWrite(frame, payload, 0);
    }

    /** The loan that a frame's payload names. */
    long readLoan(Frame frame, MemorySegment from, long offset) {
        if (frame.length != LOAN_BYTES) throw new ProtocolViolation("a malformed loan");
        BulkCopy.copy(from, offset, payload, 0, LOAN_BYTES);
        peerId = words[0];
        return words[1];
    }

    /** The size of the loan that {@link #readLoan} has read. */
    long loanBytes() {
        return words[2];
    }

    /** Copies one chunk of a message. */
    void copy(Request message, MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
        copies++;
        if (message.size >= Request.STREAMED && !MappedFiles.contain(message.memory()))
            BulkCopy.stream(from, fromOffset, to, toOffset, bytes);
        else BulkCopy.copy(from, fromOffset, to, toOffset, bytes);
    }

    /** How many chunks have been copied. */
    long copies() {
        return copies;
    }

    /** Unmaps the peer's memory, which the system frees once the peer has exited too. */
    void close() {
        attachTried = true;
        if (peer != null) peer.close();
        peer = null;
    }
}
