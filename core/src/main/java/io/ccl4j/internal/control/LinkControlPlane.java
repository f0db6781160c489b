package io.ccl4j.internal.control;

import io.ccl4j.CclException;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.spi.Task;
import io.ccl4j.transport.link.Departure;
import io.ccl4j.transport.link.Endpoint;
import io.ccl4j.transport.link.Failure;
import io.ccl4j.transport.link.LinkGroup;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** The control plane of a group whose ranks all run ccl4j, and talk over its links. */
public final class LinkControlPlane implements ControlPlane {
    /** The most bytes that a fingerprint check gathers from all ranks together. */
    static final int MOST_GATHERED = 1 << 10;

    final FingerprintCheck check;

    private final Members members;
    private final Clock clock;
    private final AtomicLong collectives = new AtomicLong();
    private final Commitment commitment;
    private final GroupLinks links;

    /** Where the members say whether they go on after a failure. It outlives the failure of the group's own links. */
    private final GroupLinks shrinkVote;

    private volatile boolean hasLeft;

    public LinkControlPlane(Endpoint endpoint, Members members, Duration timeout, Clock clock) {
        this.members = members;
        this.clock = clock;
        commitment = new Commitment(this, members.size(), timeout, clock);
        links = new GroupLinks(endpoint.open(members.id(), members.worldRanks(), this::answer), members);
        long voteId = CallFingerprint.hash(members.id() + " shrink");
        shrinkVote = new GroupLinks(endpoint.open(voteId, members.worldRanks(), (_, _) -> 0), members);
        check = new FingerprintCheck(links);
    }

    /** The links on which a host backend moves this group's data. */
    public GroupLinks links() {
        return links;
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
        return check.start(call, peer);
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
        return commitment.start(call, peer);
    }

    @Override
    public boolean isCommitted() {
        if (commitment.isOpen() && commitment.isVoid()) endCommitment();
        return commitment.isOpen();
    }

    @Override
    public void endCommitment() {
        if (!commitment.isOpen()) return;
        CclException heldBack = commitment.end();
        if (heldBack != null) links.group.leave(Failures.note(heldBack));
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
        Departure news = links.group.departure();
        if (peer == ALL) {
            if (news != null) members.others().forEach(this::requireNotFailed);
            return;
        }
        // The news may have come through a third rank, and the cause is known only to the rank that has left.
        if (news != null && news.member() == peer) links.group.probe(peer);
        Failure absence = links.group.absence(peer);
        if (absence != null && (!(absence instanceof Failure.Departed) || hasFailed(peer)))
            throw links.explain(absence, peer);
    }

    @Override
    public void requireNoEarlyDeparture(long collective) {
        Departure news = links.group.departure();
        if (news != null && news.member() != members.rank() && collective >= news.leastProgress()) {
            requirePresent(news.member());
        }
    }

    @Override
    public boolean hasFailed(int peer) {
        return links.hasFailed(peer);
    }

    @Override
    public boolean hasDied(int peer) {
        if (peer != ALL) return links.group.absence(peer) instanceof Failure.Lost;
        return links.group.departure() != null && members.others().stream().anyMatch(this::hasDied);
    }

    @Override
    public void refresh(int peer) {
        members.partners(peer).forEach(links.group::refresh);
    }

    @Override
    public Diagnosis diagnose() {
        return new RollCall(links, clock);
    }

    @Override
    public void markEstablished() {
        links.group.markEstablished();
        shrinkVote.group.markEstablished();
    }

    @Override
    public void leave(CclException cause) {
        hasLeft = true;
        if (!commitment.withdraw(cause)) links.group.leave(Failures.note(cause));
    }

    @Override
    public void requireNotLeft() {
        if (hasLeft && !isCommitted()) throw new CclException("the group has failed or closed");
    }

    @Override
    public int[] findSurvivors(Duration timeout) {
        return new ShrinkProtocol(shrinkVote, timeout, clock).findSurvivors();
    }

    @Override
    public void declineShrink() {
        shrinkVote.group.leave(new byte[0]);
    }

    @Override
    public void close() {
        hasLeft = true;
        endCommitment();
        links.group.close();
        shrinkVote.group.close();
    }

    private long answer(int member, long question) {
        return question == LinkGroup.PROGRESS ? collectives.get() : commitment.answer(member, question);
    }
}
