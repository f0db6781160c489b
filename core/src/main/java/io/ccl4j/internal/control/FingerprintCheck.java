package io.ccl4j.internal.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.kernels.BulkCopy;
import io.ccl4j.spi.Task;
import io.ccl4j.transport.link.Failure;
import io.ccl4j.transport.link.LinkGroup;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Checks that the ranks of a group, or of a pair, have made calls with the same fingerprint, and so is a barrier too.
 * It can gather a few bytes from each rank on the way. It is started again for each call.
 *
 * <p>It works by recursive doubling, in log n messages for each rank. A message is signed with the fingerprint for as
 * long as its sender has met no other signature, so in the end all ranks know of a mismatch or none does. A rank beyond
 * the largest power of two goes through a proxy below it. The calls are exchanged in words only after a mismatch.
 */
final class FingerprintCheck implements Exchange {
    /** The bit of a signature which says that its sender, or a rank that it has heard from, declines an attempt. */
    private static final long DECLINED = 1;

    /** The step in which the ranks beyond the power of two send to their proxies. The step after the rounds answers. */
    private static final int TO_PROXIES = -1;

    final LastArrival lastArrival;

    private final GroupLinks links;
    private final Topic topic;
    private final LinkMessage received;
    private final int rank;
    private final int size;
    private final int powerOfTwo;
    private final int rounds;

    /**
     * Whether its messages are a series in turns. A pair's plain checks have no numbers that both ranks know, and a large
     * group gathers too many bytes.
     */
    private final boolean inTurns;

    /** The bytes of all ranks, with those of a proxy and of the rank behind it side by side. */
    private MemorySegment gathered = MemorySegment.NULL;

    private ByteBuffer words = ByteBuffer.allocate(0);

    private LinkMessage sent;

    /** Null once a check has succeeded or been abandoned, so that no tensor is kept alive. */
    private @Nullable CallFingerprint call;

    private int tag;
    private boolean declined;
    private long hash;
    private long bytesEach;
    private int peer;
    private int step;
    private int partner;
    private boolean agreed;

    /** Whether the current step has a message to receive, whose signature is still unread. */
    private boolean heard;

    private @Nullable Task mismatchExchange;

    FingerprintCheck(GroupLinks links, Topic topic) {
        this.links = links;
        this.topic = topic;
        sent = new LinkMessage(links);
        received = new LinkMessage(links);
        lastArrival = new LastArrival(links.rank(), topic == Topic.COLLECTIVE_CHECK ? links.size() : 0);
        received.ignoreSignatureBits(topic == Topic.PAIR_ATTEMPTS ? -1 : DECLINED | lastArrival.mask);
        rank = links.rank();
        size = links.size();
        powerOfTwo = Integer.highestOneBit(size);
        rounds = Integer.numberOfTrailingZeros(powerOfTwo);
        inTurns = topic == Topic.PAIR_ATTEMPTS
                || (topic == Topic.COLLECTIVE_CHECK && gatheredBytes(Long.BYTES) <= LinkGroup.MOST_IN_TURN);
    }

    /** How many bytes the check carries if each rank brings {@code bytes}. */
    long gatheredBytes(long bytes) {
        return bytes * (powerOfTwo == size ? size : 2L * powerOfTwo);
    }

    /** Starts to compare with one peer, or with {@link ControlPlane#ALL}. */
    FingerprintCheck start(CallFingerprint fingerprint, int with) {
        if (!fingerprint.hasSplits()) return start(fingerprint, with, 0);
        return startWithWord(
                fingerprint, with, fingerprint.splitBalance() << 1 | (fingerprint.hasEvenSplits() ? 1 : 0));
    }

    /** This check, which will compare the call once it is opened. */
    Exchange of(CallFingerprint fingerprint) {
        call = fingerprint;
        return this;
    }

    /** Attempts of a pair may be skipped, so their number is their tag. */
    @Override
    public void open(int with, long number, boolean willing) {
        if (topic == Topic.PAIR_ATTEMPTS) tag = (int) number;
        declined = !willing;
        var _ = start(call(), with);
    }

    @Override
    public boolean takeDeclined() {
        boolean was = declined;
        declined = false;
        return was;
    }

    @Override
    public void abandon() {
        var _ = links.linkGroup.cancel(List.of(received));
        call = null;
    }

    /** The greatest of the ranks' numbers, once {@link #startWithWord} has succeeded. */
    long greatestWord() {
        long greatest = Long.MIN_VALUE;
        for (int member = 0; member < size; member++) greatest = Math.max(greatest, word(member));
        return greatest;
    }

    /** Starts to compare, and to gather one number from each rank. */
    FingerprintCheck startWithWord(CallFingerprint fingerprint, int with, long own) {
        var _ = reserve(Long.BYTES);
        words.putLong((int) offsetOf(rank, Long.BYTES), own);
        return start(fingerprint, with, Long.BYTES);
    }

    /** A rank's number, once {@link #startWithWord} has succeeded. */
    long word(int member) {
        return words.getLong((int) offsetOf(member, Long.BYTES));
    }

    /** Starts to compare with all ranks, and to gather their bytes. The fingerprint fixes how many each brings. */
    FingerprintCheck start(CallFingerprint fingerprint, MemorySegment own) {
        long bytes = own.byteSize();
        BulkCopy.copy(own, 0, reserve(bytes), offsetOf(rank, bytes), bytes);
        return start(fingerprint, ControlPlane.ALL, bytes);
    }

    /** Where each rank's bytes will be, in every check that gathers this many. */
    List<MemorySegment> partsOf(long bytes) {
        MemorySegment all = reserve(bytes);
        return IntStream.range(0, size)
                .mapToObj(member -> all.asSlice(offsetOf(member, bytes), bytes))
                .toList();
    }

    @SuppressWarnings("ReferenceEquality") // Storing an unchanged reference would still pay G1's write barrier.
    private FingerprintCheck start(CallFingerprint fingerprint, int with, long bytes) {
        if (call != fingerprint) call = fingerprint;
        hash = fingerprint.hash() & ~(DECLINED | lastArrival.mask);
        lastArrival.start();
        if (!sent.isDone()) sent = new LinkMessage(links);
        bytesEach = bytes;
        peer = with;
        agreed = true;
        if (with != ControlPlane.ALL) {
            step = rounds;
            partner = with;
            receive(0, 0);
            send(0, 0);
        } else {
            tag++;
            step = powerOfTwo == size ? 0 : TO_PROXIES;
            postStep();
        }
        return this;
    }

    @Override
    public Progress advance() {
        if (mismatchExchange != null) return mismatchExchange.advance();
        boolean moved = false;
        while (step <= rounds) {
            moved |= received.poll();
            moved |= sent.poll();
            if (!isStepOver()) return moved ? Progress.MOVED : Progress.IDLE;
            moved = true;
            if (++step <= rounds) postStep();
        }
        // A check that has succeeded has no call any more, and may be polled again.
        if (agreed && (call == null || !call.hasSplits() || areSplitsBalanced())) {
            call = null;
            lastArrival.end();
            return Progress.DONE;
        }
        mismatchExchange = exchangeDescriptions();
        return Progress.MOVED;
    }

    @Override
    public List<Integer> awaited() {
        return mismatchExchange != null ? mismatchExchange.awaited() : size > 1 ? List.of(partner) : List.of();
    }

    private void postStep() {
        heard = false;
        if (step != TO_PROXIES && step < rounds) {
            if (rank >= powerOfTwo) return;
            partner = rank ^ (1 << step);
            long bytes = offsetOf(1, bytesEach) << step;
            // The receive comes first, since taking a lock right after a write to shared memory stalls the processor.
            receive(offsetOf(partner & -(1 << step), bytesEach), bytes);
            send(offsetOf(rank & -(1 << step), bytesEach), bytes);
        } else if ((rank ^ powerOfTwo) < size) {
            partner = rank ^ powerOfTwo;
            long start = step == TO_PROXIES ? offsetOf(rank | powerOfTwo, bytesEach) : 0;
            long bytes = step == TO_PROXIES ? bytesEach : gatheredBytes(bytesEach);
            if ((step == TO_PROXIES) == (rank >= powerOfTwo)) send(start, bytes);
            else receive(start, bytes);
        }
    }

    /** A message with the wrong signature may never be received, so after a mismatch no rank waits for its own send. */
    private boolean isStepOver() {
        if (!received.isDone()) {
            lastArrival.onIdlePoll();
            return false;
        }
        Failure failure = received.failure();
        if (failure instanceof Failure.Mismatch) agreed = false;
        else if (failure != null) throw links.explain(failure, partner);
        else if (heard) readSignature(received.signature());
        if (!agreed) return true;
        if (!sent.isDone()) return false;
        Failure unsent = sent.failure();
        if (unsent != null) throw links.explain(unsent, partner);
        return true;
    }

    private void readSignature(long signature) {
        heard = false;
        if ((signature & ~lastArrival.mask) != hash) declined = true;
        lastArrival.onMessage(signature, step == rounds);
    }

    private void send(long offset, long bytes) {
        // After a mismatch the last send may still be under way, and its request cannot be used again.
        LinkMessage message = agreed ? sent : new LinkMessage(links);
        long signature = agreed ? hash | lastArrival.bits() | (declined ? DECLINED : 0) : 0;
        if (inTurns) links.linkGroup.sendInTurn(message, partner, linkTag(), signature, gathered, offset, bytes);
        else links.linkGroup.send(message, partner, linkTag(), signature, gathered, offset, bytes);
    }

    private void receive(long offset, long bytes) {
        heard = true;
        if (inTurns) links.linkGroup.receiveInTurn(received, partner, linkTag(), hash, gathered, offset, bytes);
        else links.linkGroup.receive(received, partner, linkTag(), hash, gathered, offset, bytes);
    }

    private CallFingerprint call() {
        return Objects.requireNonNull(call);
    }

    private long linkTag() {
        return topic.linkTag(tag);
    }

    /** The buffer is made once, large enough for both a tiny all-reduce and the balances of splits. */
    private MemorySegment reserve(long bytes) {
        if (gathered.byteSize() < gatheredBytes(bytes)) {
            long capacity = Math.max(LinkControlPlane.MOST_GATHERED, gatheredBytes(Long.BYTES));
            gathered = Arena.ofAuto().allocate(capacity, Long.BYTES);
            words = gathered.asByteBuffer().order(ByteOrder.nativeOrder());
        }
        return gathered;
    }

    private long offsetOf(int member, long bytes) {
        return bytes * (powerOfTwo == size ? member : 2L * (member & (powerOfTwo - 1)) + (member >> rounds));
    }

    /** A rank's word is its balance, with one more bit that says whether its splits are even. */
    private boolean areSplitsBalanced() {
        long sum = 0;
        long even = 1;
        for (int member = 0; member < size; member++) {
            sum += word(member) & ~1;
            even &= word(member);
        }
        call().onSplitsAgreed(even == 1);
        return sum == 0;
    }

    /** Ends by throwing the same mismatch on every rank. A description travels as a line for each term. */
    private Task exchangeDescriptions() {
        var text = new StringBuilder();
        call().describe().forEach((name, value) -> text.append(name + "\t" + value.replace('\n', ' ') + "\n"));
        byte[] own = text.toString().getBytes(UTF_8);
        int lane = peer == ControlPlane.ALL ? 0 : 1;
        List<Task> messages = new ArrayList<>();
        Map<Integer, LinkMessage> answers = new HashMap<>();
        for (int other : links.members.partners(peer)) {
            LinkMessage answer = links.recvBytes(other, Topic.DESCRIPTIONS, lane, 0);
            answers.put(other, answer);
            messages.addAll(List.of(links.sendBytes(other, Topic.DESCRIPTIONS, lane, 0, own), answer));
        }
        return Task.all(messages).thenRun(() -> {
            NavigableMap<Integer, Map<String, String>> calls = new TreeMap<>(Map.of(rank, parse(own)));
            answers.forEach((other, answer) -> calls.put(other, parse(answer.bytes())));
            throw call().explain(calls);
        });
    }

    private static Map<String, String> parse(byte[] description) {
        Map<String, String> terms = new LinkedHashMap<>();
        new String(description, UTF_8)
                .lines()
                .map(line -> line.split("\t", 2))
                .forEach(pair -> terms.put(pair[0], pair[pair.length - 1]));
        return terms;
    }
}
