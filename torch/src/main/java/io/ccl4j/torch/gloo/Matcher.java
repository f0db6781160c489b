package io.ccl4j.torch.gloo;

import static io.ccl4j.internal.protocol.HostGroup.ANY;

import io.ccl4j.MismatchException;
import io.ccl4j.internal.protocol.HostGroup;
import java.net.ProtocolException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.SequencedSet;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Pairs this rank's sends and receives with the notices of its peers, and compares their lengths. */
final class Matcher {
    /** The most notices of one peer that may wait for this rank's calls. */
    static final int MOST_NOTICES = 1 << 16;

    private record Key(int peer, long slot) {}

    /** A peer's send or receive that has no partner yet. Two of them are never equal. */
    private static final class Notice {
        final Key key;
        final long length;

        Notice(Key key, long length) {
            this.key = key;
            this.length = length;
        }
    }

    /** What waits for one peer and slot, oldest first. */
    private static final class Queues {
        final Queue<Transfer> sends = new ArrayDeque<>(2);
        final Queue<Transfer> receives = new ArrayDeque<>(2);
        final Queue<Notice> theirSends = new ArrayDeque<>(2);
        final Queue<Notice> theirReceives = new ArrayDeque<>(2);

        /** The receives that have asked for their payloads. */
        final Queue<Transfer> granted = new ArrayDeque<>(2);

        boolean hasNotices() {
            return !theirSends.isEmpty() || !theirReceives.isEmpty();
        }

        boolean isEmpty() {
            return sends.isEmpty() && receives.isEmpty() && granted.isEmpty() && !hasNotices();
        }
    }

    private final int rank;
    private final IntFunction<FrameWriter> writers;
    private final int[] noticesOf;
    private final Map<Key, Queues> waiting = new HashMap<>();

    /** The receives from any rank, oldest first. */
    private final List<Transfer> wildcards = new ArrayList<>();

    /** The sends with a user's tag that no receive has claimed, in the order of their arrival. */
    private final SequencedSet<Notice> unclaimed = new LinkedHashSet<>();

    Matcher(int rank, int size, IntFunction<FrameWriter> writers) {
        this.rank = rank;
        this.writers = writers;
        noticesOf = new int[size];
    }

    void post(Transfer message) {
        if (message.peer == ANY) {
            Optional<Notice> send = unclaimed.stream()
                    .filter(notice -> fits(message, notice.key))
                    .findFirst();
            send.ifPresentOrElse(notice -> post(message, notice.key), () -> wildcards.add(message));
        } else {
            post(message, new Key(message.peer, message.slot));
        }
    }

    private void post(Transfer message, Key key) {
        Queues queues = queues(key);
        if (message.isSend) writers.apply(key.peer).addNotice(Header.Opcode.SEND_READY, message);
        Notice partner = (message.isSend ? queues.theirReceives : queues.theirSends).poll();
        if (partner == null) {
            (message.isSend ? queues.sends : queues.receives).add(message);
            return;
        }
        noticesOf[key.peer]--;
        unclaimed.remove(partner);
        match(message, key, queues, partner.length);
    }

    /** Takes back a receive that has met no send. The peer has heard nothing of it. */
    boolean cancel(Transfer receive) {
        if (receive.peer == ANY) return wildcards.remove(receive);
        var key = new Key(receive.peer, receive.slot);
        Queues queues = queues(key);
        boolean removed = queues.receives.remove(receive);
        forgetIfEmpty(key, queues);
        return removed;
    }

    Optional<HostGroup.Offer> oldestUnclaimed() {
        if (unclaimed.isEmpty()) return Optional.empty();
        Notice send = unclaimed.getFirst();
        return Optional.of(new HostGroup.Offer(send.key.peer, (int) send.key.slot, send.length));
    }

    /** See {@link FrameReader.Handler}. */
    @Nullable
    Transfer onHeader(int peer, Header header) throws ProtocolException {
        var key = new Key(peer, header.slot());
        Queues queues = queues(key);
        if (header.opcode() == Header.Opcode.PAYLOAD) {
            Transfer receive = queues.granted.poll();
            forgetIfEmpty(key, queues);
            if (receive != null && receive.bytes.byteSize() == header.length()) return receive;
            throw new ProtocolException("it sent a payload of " + header.length() + " bytes that was not asked for");
        }
        boolean theySend = header.opcode() == Header.Opcode.SEND_READY;
        Transfer partner = theySend ? takeReceive(key, queues) : queues.sends.poll();
        if (partner != null) {
            match(partner, key, queues, header.length());
            return null;
        }
        if (++noticesOf[peer] > MOST_NOTICES) {
            throw new ProtocolException("over " + MOST_NOTICES + " of its sends and receives wait for this rank");
        }
        var notice = new Notice(key, header.length());
        (theySend ? queues.theirSends : queues.theirReceives).add(notice);
        if (theySend && Slots.isTag(key.slot)) unclaimed.add(notice);
        return null;
    }

    /** Throws if a peer's notice shows that it is not in the same collective as the one that has this slot. */
    void requireSameCollective(long slot) {
        Slots.Kind kind = Slots.kind(slot);
        waiting.forEach((key, queues) -> {
            if (Slots.isTag(key.slot) || !queues.hasNotices()) return;
            int ahead = Slots.number(key.slot) - Slots.number(slot);
            String theirs = "rank " + key.peer + " calls " + Slots.kind(key.slot);
            if (ahead < 0) {
                throw mismatch(key, theirs + ", and has messages left in it that rank " + rank + " had no part in");
            }
            if (ahead == 0 && key.slot != slot) throw mismatch(key, theirs + ", but rank " + rank + " calls " + kind);
            boolean bothSend = !queues.sends.isEmpty() && !queues.theirSends.isEmpty();
            boolean bothReceive = !queues.receives.isEmpty() && !queues.theirReceives.isEmpty();
            if (key.slot == slot && kind.isOneWay() && (bothSend || bothReceive)) {
                throw mismatch(key, theirs + " with another root than rank " + rank);
            }
        });
    }

    /** Lets go of the messages, and so of the tensors. */
    void clear() {
        waiting.clear();
        wildcards.clear();
        unclaimed.clear();
    }

    private @Nullable Transfer takeReceive(Key key, Queues queues) {
        Transfer named = queues.receives.peek();
        for (int i = 0; i < wildcards.size(); i++) {
            Transfer wildcard = wildcards.get(i);
            if (named != null && named.order < wildcard.order) break;
            if (fits(wildcard, key)) return wildcards.remove(i);
        }
        return queues.receives.poll();
    }

    private static boolean fits(Transfer wildcard, Key key) {
        return wildcard.slot == ANY ? Slots.isTag(key.slot) : wildcard.slot == key.slot;
    }

    private void match(Transfer message, Key key, Queues queues, long theirLength) {
        if (message.bytes.byteSize() != theirLength) throw lengthMismatch(message, key, theirLength);
        message.peer = key.peer;
        message.slot = key.slot;
        if (message.isSend) {
            writers.apply(key.peer).addPayload(message);
            forgetIfEmpty(key, queues);
        } else {
            queues.granted.add(message);
            writers.apply(key.peer).addNotice(Header.Opcode.RECV_READY, message);
        }
    }

    private MismatchException lengthMismatch(Transfer message, Key key, long theirLength) {
        long own = message.bytes.byteSize();
        String lengths = message.isSend
                ? "rank %s sends %s bytes, but rank %s receives %s".formatted(rank, own, key.peer, theirLength)
                : "rank %s sends %s bytes, but rank %s receives %s".formatted(key.peer, theirLength, rank, own);
        return mismatch(
                key,
                Slots.isTag(key.slot)
                        ? lengths + ", with tag " + key.slot
                        : "the tensors differ in size or type: in one step of the collective, " + lengths);
    }

    private MismatchException mismatch(Key key, String message) {
        return new MismatchException(message, List.of(rank, key.peer));
    }

    private Queues queues(Key key) {
        return waiting.computeIfAbsent(key, _ -> new Queues());
    }

    private void forgetIfEmpty(Key key, Queues queues) {
        if (queues.isEmpty()) waiting.remove(key);
    }
}
