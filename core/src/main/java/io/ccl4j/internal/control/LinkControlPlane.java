package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.Envelope;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.spi.Task;
import io.ccl4j.transport.link.Departure;
import io.ccl4j.transport.link.Endpoint;
import io.ccl4j.transport.link.Failure;
import io.ccl4j.transport.link.LinkGroup;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;

/** The control plane of a group whose ranks all run ccl4j, and talk over its links. */
public final class LinkControlPlane implements ControlPlane {
    /** The most bytes that a fingerprint check gathers from all ranks together. */
    static final int MOST_GATHERED = LinkGroup.MOST_IN_TURN;

    static final CallFingerprint MAXIMUM = CallFingerprint.of("agreeing on an order", Map.of());

    private final Members members;
    private final long uniqueId;
    private final FingerprintCheck check;
    private final FingerprintCheck pairCheck;
    private final FingerprintCheck attemptCheck;
    private final Clock clock;
    private final AtomicLong collectives = new AtomicLong();
    private final Commitment ofGroup;
    private final Commitment ordered;
    private final Commitment attempted;
    private final Commitment inBackground;

    /** In the order of their lanes. */
    private final List<Commitment> commitments;

    private final Matching matching;
    private final BackgroundAgreement background;
    private final GroupLinks links;
    private final GroupLoans loans;

    /** Where the members say whether they go on after a failure. It outlives the failure of the group's own links. */
    private final GroupLinks shrinkVote;

    private volatile boolean hasLeft;

    public LinkControlPlane(Endpoint endpoint, Members members, Duration timeout, Clock clock) {
        this.members = members;
        this.clock = clock;

        uniqueId = CallFingerprint.mix(members.id(), endpoint.job().getLeastSignificantBits());
        links = new GroupLinks(endpoint.open(members.id(), members.worldRanks(), this::answer), members);
        long voteId = CallFingerprint.hash(members.id() + " shrink");
        shrinkVote = new GroupLinks(endpoint.open(voteId, members.worldRanks(), (_, _) -> 0), members);
        check = new FingerprintCheck(links, Topic.COLLECTIVE_CHECK);
        pairCheck = new FingerprintCheck(links, Topic.PAIR_CHECK);
        attemptCheck = new FingerprintCheck(links, Topic.PAIR_ATTEMPTS);
        ofGroup = new Commitment(this, Lane.GROUP, timeout, clock);
        ordered = new Commitment(this, Lane.ORDERED, timeout, clock);
        attempted = new Commitment(this, Lane.ATTEMPTED, timeout, clock);
        var firm = new Commitment(this, Lane.FIRM, timeout, clock);
        inBackground = new Commitment(this, Lane.BACKGROUND, timeout, clock);
        commitments = List.of(ofGroup, ordered, attempted, firm, inBackground);
        background = new BackgroundAgreement(
                new Vote(links, clock), new FingerprintCheck(links, Topic.BACKGROUND_CHECK), inBackground);
        matching = new Matching(links, attempted, firm);
        loans = new GroupLoans(this, check, endpoint.mappedMemory());
    }

    /** The links on which a host backend moves this group's data. */
    public GroupLinks links() {
        return links;
    }

    /** How the members reach each other's tensors, if they are on one machine. */
    public GroupLoans loans() {
        return loans;
    }

    @Override
    public Members members() {
        return members;
    }

    @Override
    public long nextCollective() {
        return collectives.getAndIncrement();
    }

    @Override
    public Task compare(CallFingerprint call, int peer) {
        return (peer == ALL ? check : pairCheck).start(call, peer);
    }

    /** Whether {@link #compareAndGather} takes this many bytes from each rank. */
    public boolean canGather(long bytes) {
        return bytes <= MOST_GATHERED && check.gatheredBytes(bytes) <= MOST_GATHERED;
    }

    /** Like {@link #compare} with all ranks, whose messages also carry each rank's bytes to all the others. */
    public Task compareAndGather(CallFingerprint call, MemorySegment own) {
        return check.start(call, own);
    }

    /** Where {@link #compareAndGather} leaves each rank's bytes, whenever it gathers this many. */
    public List<MemorySegment> gatheredParts(long bytes) {
        return check.partsOf(bytes);
    }

    @Override
    public Task commit(CallFingerprint call, int peer) {
        return peer == ALL ? ofGroup.start(check.of(call), ALL, true) : ordered.start(pairCheck.of(call), peer, true);
    }

    @Override
    public boolean isInDoubt(int peer) {
        return peer == ALL ? ofGroup.isInDoubt() || inBackground.isInDoubt() : ordered.isInDoubt();
    }

    @Override
    public Attempt attempt(CallFingerprint call, int peer, boolean willing) {
        return peer == ALL
                ? ofGroup.start(check.of(call), ALL, willing)
                : attempted.start(attemptCheck.of(call), peer, willing);
    }

    @Override
    public Task agreeOnMaximum(long own) {
        return check.startWithWord(MAXIMUM, ALL, own);
    }

    @Override
    public long agreedMaximum() {
        return check.greatestWord();
    }

    @Override
    public void markArrival() {
        check.lastArrival.arrive();
    }

    @Override
    public void onNextArrival(IntConsumer lastToArrive) {
        check.lastArrival.tell(lastToArrive);
    }

    @Override
    public long uniqueId() {
        return uniqueId;
    }

    @Override
    public Matching matching() {
        return matching;
    }

    @Override
    public BackgroundAgreement background() {
        return background;
    }

    @Override
    public Optional<Envelope> probe() {
        return links.probe();
    }

    @Override
    public void requireAnyPresent() {
        Failure deserted = links.linkGroup.whyDeserted();
        if (deserted != null) throw links.explain(deserted, ANY);
    }

    @Override
    public boolean pollUnattended() {
        return links.linkGroup.pollUnattended();
    }

    @Override
    public boolean wakeOnTraffic(Runnable wakeUp) {
        return links.linkGroup.wakeOnTraffic(wakeUp);
    }

    @Override
    public boolean isCommitted() {

        return commitments.stream().anyMatch(Commitment::isOpen);
    }

    @Override
    public Task send(int to, Topic topic, int tag, byte[] message) {
        return links.sendBytes(to, topic, tag, 0, message);
    }

    @Override
    public Incoming recv(int from, Topic topic, int tag) {
        return links.recvBytes(from, topic, tag, 0);
    }

    @Override
    public Task sendHeader(int to, Topic topic, byte[] header) {
        return links.sendBytes(to, topic, 0, Topic.HEADER_SIGNATURE, header);
    }

    @Override
    public Incoming recvHeader(int from, Topic topic) {
        return links.recvBytes(from, topic, 0, Topic.HEADER_SIGNATURE);
    }

    @Override
    public void requirePresent(int peer) {
        links.requirePresent(peer);
    }

    @Override
    public void requireNotFailed(int peer) {
        Departure news = links.linkGroup.departure();
        if (peer == ALL) {
            if (news != null) members.others().forEach(this::requireNotFailed);
            return;
        }
        // The news may have come through a third rank, and the cause is known only to the rank that has left.
        if (news != null && news.member() == peer) links.linkGroup.probe(peer);
        Failure absence = links.linkGroup.absence(peer);
        if (absence != null && (!(absence instanceof Failure.Departed) || links.hasFailed(peer)))
            throw links.explain(absence, peer);
    }

    @Override
    public void requireNoEarlyDeparture(long collective) {
        Departure news = links.linkGroup.departure();
        if (news != null && news.member() != members.rank() && collective >= news.leastProgress()) {
            requirePresent(news.member());
        }
    }

    @Override
    public boolean confirmNoFailure(int peer) {
        links.refresh(peer);
        int failed = peer == ALL ? links.linkGroup.failedMember() : links.hasFailed(peer) ? peer : -1;
        if (failed < 0 || failed == members.rank()) return true;
        requirePresent(failed);
        return false;
    }

    @Override
    public boolean hasDied(int peer) {
        if (peer != ALL) return links.linkGroup.absence(peer) instanceof Failure.Lost;
        return links.linkGroup.departure() != null && members.others().stream().anyMatch(this::hasDied);
    }

    @Override
    public Diagnosis diagnose() {
        return new RollCall(links, clock);
    }

    @Override
    public void markEstablished() {
        links.linkGroup.markEstablished();
        shrinkVote.linkGroup.markEstablished();
    }

    @Override
    public void leave(CclException cause) {
        hasLeft = true;
        boolean heldBack = false;
        for (Commitment commitment : commitments) heldBack |= commitment.withdraw(cause);
        if (!heldBack) links.leave(cause);
    }

    @Override
    public boolean hasLeft() {
        return hasLeft;
    }

    @Override
    public int[] findSurvivors(Duration timeout) {
        return new ShrinkProtocol(shrinkVote, timeout, clock).findSurvivors();
    }

    @Override
    public void declineShrink() {
        shrinkVote.linkGroup.leave(new byte[0]);
    }

    @Override
    public void close() {
        hasLeft = true;

        links.linkGroup.close();
        shrinkVote.linkGroup.close();
    }

    /** Only the first kind of question can come before the group has been made, and so before this object has. */
    private long answer(int member, long question) {
        if (question == LinkGroup.PROGRESS) return collectives.get();
        if (question == Matching.QUESTION) return matching.answer(member);
        int lane = Commitment.laneOf(question);
        if (lane < commitments.size()) return commitments.get(lane).answer(member, question);
        background.vote().onMessage(question);
        return 0;
    }
}
