package io.ccl4j.transport.link;

import io.ccl4j.kernels.BulkCopy;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The messages that have arrived on one link before their receives. Guarded by the link's lock.
 *
 * <p>They are kept in native memory, so they make no garbage and need room in neither the heap nor the JVM's direct
 * memory. Each message is a record of a header and, for an eager message, the payload. A record is named by its offset,
 * which is valid until the next one is added. Records are appended to one buffer, and those of a mailbox are chained in
 * order of arrival. When the buffer is full, the records that are still wanted slide to its front. The chained
 * records are indexed by tag and by offer, so finding one by either costs the same however many others are waiting.
 *
 * <p>The body of a small offer can arrive before the receive too. It is a record of its own, outside any chain, since
 * the offer holds the message's place in the order.
 */
final class UnexpectedMessages {
    static final long NONE = -1;

    // The fields of a record's header. RecordIndex needs it to have at least 64 bytes.
    private static final long NEXT = 0;
    private static final long GROUP = 8;
    private static final long TAG = 16;
    private static final long SIZE = 24;
    private static final long SIGNATURE = 32;
    private static final long OFFER = 40;
    private static final long FILLED = 48;
    private static final long ORDER = 56;
    private static final long PREVIOUS = 64;
    private static final long PAYLOAD = 72;

    /** An offer has no payload to count, and keeps its loan in that field. */
    private static final long LOAN = FILLED;

    /** The value of {@link #NEXT} in a record that has been taken. */
    private static final long TAKEN = -2;

    private static final long SMALLEST_BUFFER = 4 << 10;

    /** The value of {@link #NEXT} in the body of an offer. Its {@link #TAG} is the number of the offer. */
    private static final long UNCHAINED = -3;

    /** The bodies that have not been taken, by the number of their offer. */
    private final Map<Long, Long> bodies = new HashMap<>();

    /** The mailboxes that have had a record here, by group, until {@link #takeBodies} is called for them. */
    private final Map<Long, Mailbox> mailboxes = new HashMap<>();

    private @Nullable Arena arena;
    private MemorySegment buffer = MemorySegment.NULL;
    private ByteBuffer headers = ByteBuffer.allocate(0);
    private @Nullable RecordIndex byTag;
    private @Nullable RecordIndex byOffer;
    private long end;
    private long liveBytes;

    /** Adds the message that an EAGER frame starts, as yet without payload. */
    long addEager(Mailbox mailbox, Frame frame) {
        return add(mailbox, frame, 0);
    }

    void addOffer(Mailbox mailbox, Frame frame, long offer, long loan) {
        set(add(mailbox, frame, offer), LOAN, loan);
    }

    private long add(Mailbox mailbox, Frame frame, long offer) {
        if (!mailbox.hasBuffered) mailboxes.put(mailbox.group, mailbox);
        mailbox.hasBuffered = true;
        long message = append(mailbox, frame, offer);
        chain(mailbox, message);
        return message;
    }

    /** Adds the body that an EAGER_BODY frame starts, as yet without payload. Once taken, it reads as eager. */
    long addBody(Mailbox mailbox, Frame frame) {
        if (bodies.containsKey(frame.tag)) throw new ProtocolViolation("two bodies for one offer");
        long body = append(mailbox, frame, 0);
        set(body, NEXT, UNCHAINED);
        bodies.put(frame.tag, body);
        return body;
    }

    private long append(Mailbox mailbox, Frame frame, long offer) {
        long bytes = recordBytes(frame.size, offer);
        if (liveBytes == 0) end = 0;
        if (end + bytes > buffer.byteSize()) makeRoom(bytes);
        long message = end;
        end += bytes;
        liveBytes += bytes;
        set(message, GROUP, mailbox.group);
        set(message, TAG, frame.tag);
        set(message, SIZE, frame.size);
        set(message, SIGNATURE, frame.signature);
        set(message, OFFER, offer);
        set(message, FILLED, 0);
        set(message, ORDER, mailbox.nextArrival());
        return message;
    }

    /** Appends the next piece of an eager message's payload. */
    void fill(long message, MemorySegment source, long offset, long length) {
        long filled = get(message, FILLED);
        BulkCopy.copy(source, offset, buffer, message + PAYLOAD + filled, length);
        set(message, FILLED, filled + length);
    }

    /** Removes a mailbox's oldest message with this tag, and returns it or {@link #NONE}. It stays readable. */
    long take(Mailbox mailbox, long tag) {
        long message = findWithTag(mailbox, tag, _ -> true);
        return message == NONE ? NONE : remove(mailbox, message);
    }

    /** A mailbox's oldest message that has this tag and passes a test, or {@link #NONE}. */
    long findWithTag(Mailbox mailbox, long tag, LongPredicate test) {
        if (mailbox.firstUnexpected == NONE) return NONE;
        for (long message = byTag().first(keyOf(mailbox, tag)); message != NONE; message = byTag().next(message)) {
            if (tag(message) == tag && get(message, GROUP) == mailbox.group && test.test(message)) return message;
        }
        return NONE;
    }

    /** A mailbox's message with this number of an offer, or {@link #NONE}. */
    long findOffer(Mailbox mailbox, long offer) {
        if (mailbox.firstUnexpected == NONE) return NONE;
        for (long message = byOffer().first(offer);
                message != NONE;
                message = byOffer().next(message)) {
            if (offer(message) == offer && get(message, GROUP) == mailbox.group) return message;
        }
        return NONE;
    }

    /** A mailbox's oldest message that passes a test, or {@link #NONE}. It tries them one by one. */
    long find(Mailbox mailbox, LongPredicate test) {
        long message = mailbox.firstUnexpected;
        while (message != NONE && !test.test(message)) message = get(message, NEXT);
        return message;
    }

    /** Removes a message that has been found. It stays readable. */
    long remove(Mailbox mailbox, long message) {
        long previous = get(message, PREVIOUS);
        long next = get(message, NEXT);
        if (previous == NONE) mailbox.firstUnexpected = next;
        else set(previous, NEXT, next);
        if (next == NONE) mailbox.lastUnexpected = previous;
        else set(next, PREVIOUS, previous);
        byTag().remove(keyOf(mailbox, tag(message)), message);
        if (offer(message) != 0) byOffer().remove(offer(message), message);
        return markTaken(message);
    }

    /** Removes a mailbox's oldest message, and returns it or {@link #NONE}. It stays readable. */
    long takeOldest(Mailbox mailbox) {
        return mailbox.firstUnexpected == NONE ? NONE : remove(mailbox, mailbox.firstUnexpected);
    }

    /** Removes the body of an offer, and returns it or {@link #NONE}. It stays readable. */
    long takeBody(long offer) {
        Long body = bodies.remove(offer);
        return body == null ? NONE : markTaken(body);
    }

    /** Removes and returns the bodies of a mailbox that has no other message left, and forgets the mailbox. */
    long[] takeBodies(Mailbox mailbox) {
        mailboxes.remove(mailbox.group);
        mailbox.hasBuffered = false;
        long[] taken = bodies.values().stream()
                .mapToLong(Long::longValue)
                .filter(body -> get(body, GROUP) == mailbox.group)
                .toArray();
        for (long body : taken) takeBody(get(body, TAG));
        return taken;
    }

    Arrival describe(Mailbox mailbox, long message) {
        return new Arrival(mailbox.member, tag(message), size(message), signature(message), get(message, ORDER));
    }

    long tag(long message) {
        return get(message, TAG);
    }

    long size(long message) {
        return get(message, SIZE);
    }

    long signature(long message) {
        return get(message, SIGNATURE);
    }

    /** The number of the offer, or 0 for an eager message. */
    long offer(long message) {
        return get(message, OFFER);
    }

    /** The loan that came with an offer, or {@link MappedMemory#NONE}. */
    long loan(long message) {
        return get(message, LOAN);
    }

    /** Whether the message can be received without anything more from its sender. */
    boolean isComplete(long message) {
        long payload = offer(message) == 0 ? message : bodies.getOrDefault(offer(message), NONE);
        return payload != NONE && get(payload, FILLED) == size(payload);
    }

    /** Gives a receive as much of the payload as has arrived. Returns true if the receive expects more. */
    boolean copyTo(Request receive, long message) {
        return receive.fill(buffer, message + PAYLOAD, get(message, FILLED));
    }

    /** Frees the buffer and its indexes. No mailbox may have a message left. */
    void free() {
        if (arena != null) arena.close();
        arena = null;
        byTag = null;
        byOffer = null;
        buffer = MemorySegment.NULL;
        end = 0;
    }

    private long markTaken(long message) {
        set(message, NEXT, TAKEN);
        liveBytes -= recordBytes(size(message), offer(message));
        return message;
    }

    private void chain(Mailbox mailbox, long message) {
        set(message, NEXT, NONE);
        set(message, PREVIOUS, mailbox.firstUnexpected == NONE ? NONE : mailbox.lastUnexpected);
        if (mailbox.firstUnexpected == NONE) mailbox.firstUnexpected = message;
        else set(mailbox.lastUnexpected, NEXT, message);
        mailbox.lastUnexpected = message;
        byTag().add(keyOf(mailbox, tag(message)), message);
        if (offer(message) != 0) byOffer().add(offer(message), message);
    }

    /** Leaves at least half of the buffer free, so that on average a byte is moved no more than once. */
    private void makeRoom(long bytes) {
        long wanted = Math.max(SMALLEST_BUFFER, 2 * (liveBytes + bytes));
        if (wanted > buffer.byteSize()) grow(Long.highestOneBit(wanted - 1) << 1);
        byTag().clear();
        byOffer().clear();
        long kept = 0;
        for (long message = 0, length; message < end; message += length) {
            length = recordBytes(size(message), offer(message));
            if (get(message, NEXT) == TAKEN) continue;
            if (kept != message) MemorySegment.copy(buffer, message, buffer, kept, length);
            onMoved(message, kept);
            kept += length;
        }
        end = kept;
    }

    private void onMoved(long from, long to) {
        if (get(to, NEXT) == UNCHAINED) {
            bodies.put(get(to, TAG), to);
            return;
        }
        long group = get(to, GROUP);
        Mailbox mailbox = Objects.requireNonNull(mailboxes.get(group));
        // A mailbox's oldest record comes first in the buffer too, and starts its chain afresh.
        if (mailbox.firstUnexpected == from) mailbox.firstUnexpected = NONE;
        chain(mailbox, to);
    }

    @SuppressWarnings("MustBeClosedChecker") // the next grow() or free() closes the arena
    private void grow(long capacity) {
        Arena larger = Arena.ofShared();
        // With one allocation, a shortage leaves nothing behind in the arena.
        var parts = SegmentAllocator.slicingAllocator(
                larger.allocate(capacity + 2 * RecordIndex.bytesFor(capacity), Long.BYTES));
        MemorySegment copy = parts.allocate(capacity, Long.BYTES);
        var tags = new RecordIndex(parts, capacity);
        var offers = new RecordIndex(parts, capacity);
        MemorySegment.copy(buffer, 0, copy, 0, end);
        if (arena != null) arena.close();
        arena = larger;
        buffer = copy;
        headers = Frame.viewOf(copy);
        byTag = tags;
        byOffer = offers;
    }

    /** All groups share the index by tag, and their equal tags should not share a bucket. */
    private static long keyOf(Mailbox mailbox, long tag) {
        return mailbox.group ^ tag;
    }

    private RecordIndex byTag() {
        return Objects.requireNonNull(byTag);
    }

    private RecordIndex byOffer() {
        return Objects.requireNonNull(byOffer);
    }

    private static long recordBytes(long size, long offer) {
        return PAYLOAD + (offer == 0 ? (size + Long.BYTES - 1) & -Long.BYTES : 0);
    }

    private long get(long message, long field) {
        return headers.getLong((int) (message + field));
    }

    private void set(long message, long field, long value) {
        headers.putLong((int) (message + field), value);
    }
}
