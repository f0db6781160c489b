package io.ccl4j.internal.op;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.spi.Task;
import io.ccl4j.transport.link.Failure;
import io.ccl4j.transport.link.Request;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Checks that all ranks of a group have the same terms, and so is a barrier too. It can gather a few bytes from each rank
 * on the way.
 *
 * <p>It works by recursive doubling, in log n messages for each rank. A message is signed with the hash of the terms for as
 * long as its sender has met no other signature, so in the end all ranks know of a mismatch or none does. Ranks beyond the
 * largest power of two go through a stand-in. Only after a mismatch are the terms themselves exchanged, for the exception.
 */
public final class Consensus implements Task {
    private static final MemorySegment NOTHING = MemorySegment.ofArray(new byte[0]);

    private final Peers peers;
    private final Terms terms;
    private final int doubling;
    private final int rounds;

    /** The bytes of all ranks, with those of a stand-in and of the rank behind it side by side. */
    private final MemorySegment room;

    private final long each;
    private int step;
    private int partner;
    private boolean agreed = true;
    private @Nullable Request told;
    private @Nullable Request heard;
    private @Nullable Task inquiry;

    /** Starts to gather {@code own}, whose size the terms fix. The room has {@link #roomFor} bytes or more. */
    public Consensus(Terms terms, Peers peers, MemorySegment own, MemorySegment room) {
        this.peers = peers;
        this.terms = terms;
        this.room = room;
        each = own.byteSize();
        doubling = Integer.highestOneBit(peers.size());
        rounds = Integer.numberOfTrailingZeros(doubling);
        if (each > 0) MemorySegment.copy(own, 0, room, place(peers.rank()), each);
        step = doubling == peers.size() ? 0 : -1;
        begin();
    }

    public static Task on(Terms terms, Peers peers) {
        if (!terms.isExchange()) return new Consensus(terms, peers, NOTHING, NOTHING);
        var balances = new long[(int) roomFor(1, peers.size())];
        var own = MemorySegment.ofArray(new long[] {terms.balance()});
        var consensus = new Consensus(terms, peers, own, MemorySegment.ofArray(balances));
        return consensus.then(() -> Arrays.stream(balances).sum() == 0 ? Task.done() : consensus.inquire());
    }

    public static long roomFor(long bytesOfEach, int ranks) {
        int doubling = Integer.highestOneBit(ranks);
        return bytesOfEach * (doubling == ranks ? ranks : 2L * doubling);
    }

    /** What a rank has brought, once the task has succeeded. */
    public MemorySegment broughtBy(int rank) {
        return room.asSlice(place(rank), each);
    }

    @Override
    public Progress advance() {
        if (inquiry != null) return inquiry.advance();
        boolean moved = false;
        while (step <= rounds) {
            if (heard != null) moved |= heard.poll();
            if (told != null) moved |= told.poll();
            if (!isStepOver()) return moved ? Progress.MOVED : Progress.IDLE;
            moved = true;
            step++;
            begin();
        }
        if (agreed) return Progress.DONE;
        inquiry = inquire();
        return Progress.MOVED;
    }

    @Override
    public List<Integer> awaited() {
        return inquiry != null ? inquiry.awaited() : partner < peers.size() ? List.of(partner) : List.of();
    }

    /** Posts a step's messages. Step -1 goes to the stand-ins, and the step after the rounds comes back from them. */
    private void begin() {
        told = null;
        heard = null;
        int rank = peers.rank();
        if (step >= 0 && step < rounds) {
            if (rank >= doubling) return;
            partner = rank ^ (1 << step);
            long bytes = place(1) << step;
            tell(place(rank & -(1 << step)), bytes);
            listen(place(partner & -(1 << step)), bytes);
        } else if (step <= rounds && (rank ^ doubling) < peers.size()) {
            partner = rank ^ doubling;
            long start = step < 0 ? place(rank | doubling) : 0;
            long bytes = step < 0 ? each : roomFor(each, peers.size());
            if ((step < 0) == (rank >= doubling)) tell(start, bytes);
            else listen(start, bytes);
        }
    }

    /** A message that is refused may never be taken, so after a mismatch nobody waits for their own. */
    private boolean isStepOver() {
        if (heard != null && !heard.isDone()) return false;
        Failure failure = heard == null ? null : heard.failure();
        if (failure instanceof Failure.Mismatch) agreed = false;
        else if (failure != null) throw peers.explain(failure, partner);
        if (told == null || !agreed) return true;
        if (!told.isDone()) return false;
        Failure unsent = told.failure();
        if (unsent != null) throw peers.explain(unsent, partner);
        return true;
    }

    private void tell(long start, long bytes) {
        told = peers.sendSigned(part(start, bytes), partner, agreed ? terms.hash() : 0);
    }

    private void listen(long start, long bytes) {
        heard = peers.recvSigned(part(start, bytes), partner, terms.hash());
    }

    private MemorySegment part(long start, long bytes) {
        return bytes == 0 ? NOTHING : room.asSlice(start, bytes);
    }

    private long place(int rank) {
        return each * (doubling == peers.size() ? rank : 2L * (rank & (doubling - 1)) + (rank >> rounds));
    }

    private Task inquire() {
        String own = terms.describe();
        List<Task> messages = new ArrayList<>();
        List<Peers.Message> answers = new ArrayList<>();
        for (int peer = 0; peer < peers.size(); peer++) {
            if (peer == peers.rank()) continue;
            messages.add(peers.tell(peer, Peers.Topic.TERMS, own.getBytes(UTF_8)));
            answers.add(peers.listen(peer, Peers.Topic.TERMS));
        }
        messages.addAll(answers);
        return Task.all(messages).then(() -> {
            List<Map<String, String>> all = new ArrayList<>();
            answers.forEach(message -> all.add(Terms.parse(new String(message.bytes(), UTF_8))));
            all.add(peers.rank(), Terms.parse(own));
            throw Mismatches.ofTerms(all);
        });
    }
}
