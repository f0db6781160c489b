package io.ccl4j.transport.link;

import io.ccl4j.kernels.BulkCopy;
import io.ccl4j.kernels.MappedFiles;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Collection;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One send or receive, which {@link LinkGroup} starts. Its memory is in use until it is done. The link holds no
 * reference to a request that is done, so the owner can start the same object again.
 */
public class Request {
    /** A message of this size would only push other data out of the caches. */
    static final long STREAMED = 8 << 20;

    private static final int FIXED_SIZE = -1;
    private static final byte[] NO_BYTES = {};
    private static final VarHandle ACTIVE = activeField();

    // While the request is active, these fields are guarded by the lock of its link.
    long tag;
    long size;

    /** How many bytes have been sent or received. */
    long position;

    /** For a send, the number of the offer that announced it, or 0. */
    long offer;

    /** The writer's count of frames just after the last frame that was written for this request. */
    long lastFrame;

    boolean isSend;

    /** Whether the request is only matched, and its bytes travel by other means. */
    boolean isBodiless;

    /** For a send, whether a RETRACT frame has been written for it. */
    boolean isRetracted;

    /** For a receive, whether it waits in a {@link PostedReceives}, and its neighbours there. */
    boolean isPosted;

    @Nullable
    Request previous;

    @Nullable
    Request next;

    /** A receive from any member has its own number. Any other has that of the latest such receive before it. */
    long number;

    @Nullable
    Runnable waker;

    /** For a receive from any member, its group. */
    private @Nullable LinkGroup anyOf;

    /** Where a receive finds its message, if not in the link's frames. Only the thread that polls touches such a one. */
    @Nullable
    Fastbox fastbox;

    private @Nullable Mailbox mailbox;
    private @Nullable MemorySegment memory;
    private long offset;
    private long signature;
    private long ignoredSignatureBits;

    /** For a receive of any size, the largest size that it takes. */
    private int limit = FIXED_SIZE;

    private byte[] bytes = NO_BYTES;
    private @Nullable Failure failure;

    /** Cleared by a release store, which publishes the message and the failure. */
    private boolean active;

    /** Makes an idle request. Like MPI's null request, it counts as done. */
    public Request() {}

    private static VarHandle activeField() {
        try {
            return MethodHandles.lookup().findVarHandle(Request.class, "active", boolean.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Request has no field named active", e);
        }
    }

    /** Reads and writes the link's frames without blocking, and tells whether there were any. */
    public final boolean poll() {
        if (isDone()) return false;
        Mailbox known = mailbox;
        if (known == null) return Objects.requireNonNull(anyOf).pollAny(this);
        return fastbox == null ? known.link.poll(this) : fastbox.poll(this, known);
    }

    /**
     * Has {@code wakeUp} run when the request is next worth polling, at the latest when it is done. That happens under a
     * link's lock, so it must not block. Meanwhile the links need {@link LinkGroup#pollUnattended()}, or else
     * {@link LinkGroup#wakeOnTraffic}. Returns false if the request is worth polling now.
     */
    public final boolean whenDone(Runnable wakeUp) {
        if (anyOf != null && anyOf.watchAny(this, wakeUp)) return true;
        Mailbox known = mailbox;
        return known != null && known.link.watch(this, wakeUp);
    }

    /** Whether the request has succeeded or failed, or was never started. */
    public final boolean isDone() {
        return !(boolean) ACTIVE.getAcquire(this);
    }

    /** Why the request failed, or null if it succeeded or is not done. */
    public final @Nullable Failure failure() {
        return isDone() ? failure : null;
    }

    /** The rank, in the group, of the other end. It is -1 while a receive from any member has met none. */
    public final int peer() {
        Mailbox known = mailbox;
        return known == null ? -1 : known.member;
    }

    /** The tag. Once a receive with any tag is done, this is the tag of its message. */
    public final long tag() {
        return tag;
    }

    /** Once a request without a body has succeeded: its message's number among those from its sender to its receiver. */
    public final long messageNumber() {
        return offer;
    }

    /** Has every later receive take signatures that differ in these bits. {@link #signature()} is then the sender's. */
    public final void ignoreSignatureBits(long mask) {
        ignoredSignatureBits = mask;
    }

    public final boolean isSend() {
        return isSend;
    }

    public final long signature() {
        return signature;
    }

    /** The message that {@link LinkGroup#receiveBytes} has received. The array is the caller's to keep. */
    public final byte[] bytes() {
        return bytes;
    }

    /** Fails and removes the requests of one mailbox, or with null those of all. */
    static void failAll(Collection<Request> requests, @Nullable Mailbox only, Failure why) {
        if (requests.isEmpty()) return;
        requests.removeIf(request -> {
            boolean concerned = only == null || request.mailbox == only;
            if (concerned) request.fail(why);
            return concerned;
        });
    }

    final void start(
            @Nullable Mailbox mailbox,
            long tag,
            long signature,
            @Nullable MemorySegment memory,
            long offset,
            long size) {
        start(mailbox, tag, signature, FIXED_SIZE);
        this.memory = memory;
        isBodiless = memory == null;
        this.offset = offset;
        this.size = size;
    }

    final void start(@Nullable Mailbox mailbox, long tag, long signature, int limit) {
        if (active) throw new IllegalStateException("the request is still in progress");
        if (this.limit != FIXED_SIZE) bytes = NO_BYTES;
        // Storing an unchanged reference would still pay G1's write barrier.
        if (this.mailbox != mailbox) this.mailbox = mailbox;
        if (failure != null) failure = null;
        if (anyOf != null) anyOf = null;
        if (fastbox != null) fastbox = null;
        this.tag = tag;
        this.signature = signature;
        this.limit = limit;
        position = 0;
        offer = 0;
        isSend = false;
        isBodiless = false;
        isRetracted = false;
        active = true;
    }

    final void takeFromAnyOf(LinkGroup group) {
        anyOf = group;
    }

    final boolean isFromAny() {
        return anyOf != null;
    }

    /** A receive from any member has met this message. */
    final void bindTo(Mailbox source, long messageTag) {
        tag = messageTag;
        mailbox = source;
    }

    final void wake() {
        if (waker != null) waker.run();
    }

    final Mailbox mailbox() {
        return Objects.requireNonNull(mailbox, "the request was never started");
    }

    final MemorySegment memory() {
        return Objects.requireNonNull(memory);
    }

    /** Where the message starts in {@link #memory()}. */
    final long offset() {
        return offset;
    }

    /** The place in {@link #memory()} of the next byte to send or receive. */
    final long cursor() {
        return offset + position;
    }

    /** Prepares to receive a message. Fails the request, and returns false, if the message does not fit it. */
    final boolean prepareFor(long messageSize, long messageSignature) {
        if (((messageSignature ^ signature) & ~ignoredSignatureBits) != 0
                || (limit == FIXED_SIZE ? messageSize != size : messageSize > limit)) {
            fail(new Failure.Mismatch(messageSize, messageSignature));
            return false;
        }
        signature = messageSignature;
        if (limit != FIXED_SIZE) {
            try {
                bytes = new byte[(int) messageSize];
            } catch (OutOfMemoryError e) {
                fail(LocalFailures.of(e));
                return false;
            }
            memory = MemorySegment.ofArray(bytes);
            offset = 0;
            size = messageSize;
        }
        return true;
    }

    /** Copies in the next piece of the message. Returns true if the request is still active and expects more. */
    final boolean fill(MemorySegment source, long sourceOffset, long length) {
        try {
            if (size >= STREAMED && !MappedFiles.contain(memory()))
                BulkCopy.stream(source, sourceOffset, memory(), cursor(), length);
            else if (length > 0) BulkCopy.copy(source, sourceOffset, memory(), cursor(), length);
        } catch (RuntimeException e) {
            fail(new Failure.Fault(e));
            return false;
        }
        return onFilled(length);
    }

    /** The next piece of the message is in place. Returns true if the request is still active and expects more. */
    final boolean onFilled(long length) {
        position += length;
        if (position < size) return true;
        succeed();
        return false;
    }

    /** The link must not touch the request afterwards, since its owner may start it again at once. */
    final void succeed() {
        finish();
    }

    /** The link must not touch the request afterwards. */
    final void fail(Failure why) {
        failure = why;
        finish();
    }

    private void finish() {
        Runnable wakeUp = waker;
        memory = null;
        if (wakeUp != null) waker = null;
        ACTIVE.setRelease(this, false);
        if (wakeUp != null) wakeUp.run();
    }
}
