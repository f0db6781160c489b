package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.control.BackgroundAgreement;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Vote;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Makes the group's communicator for a batch with many peers, which would otherwise make one for each. That needs every
 * rank, so this runs on all of them, whatever their programs are doing. The ranks first {@link Vote}. If the vote is lost,
 * nothing has happened, and the batch takes pairs. If it is won, they go on as in a collective.
 */
final class BackgroundConnect extends DeviceOperation<ControlCall> {
    private static final Duration LONGEST_VOTE = Duration.ofSeconds(3);

    private enum Stage {
        VOTING,
        ORDERING,
        QUEUED
    }

    private final BackgroundAgreement agreement;
    private final Tickets.Ticket proposal = new Tickets.Ticket();
    private Stage stage = Stage.VOTING;
    private boolean followsUnchecked;
    private @Nullable Task ordering;

    BackgroundConnect(DeviceDispatcher dispatcher, ControlCall call) {
        super(dispatcher, call);
        agreement = dispatcher.control.background();
    }

    /** A lost vote has to leave a batch most of its timeout. */
    static Duration voteLimit(Duration timeout) {
        Duration share = timeout.dividedBy(8);
        return share.compareTo(LONGEST_VOTE) < 0 ? share : LONGEST_VOTE;
    }

    @Override
    protected void start() {
        begin(true);
        takeTicket();
        // A later unchecked call waits for the ticket.
        followsUnchecked = dispatcher.device.submissions.uncheckedCalls.get() > 0;
        agreement.vote().open(voteLimit(call.timeout()));
    }

    @Override
    Progress negotiate() {
        return stage == Stage.VOTING ? awaitVote() : awaitTime();
    }

    /**
     * A join waits for the device. So a rank must not join behind work that may be waiting for the rank with the batch,
     * as an unchecked call or an engine's own kernel may. With an engine, it waits for its program to use the group.
     */
    private Progress awaitVote() {
        Vote vote = agreement.vote();
        Vote.Outcome outcome = followsUnchecked
                ? vote.refuse()
                : vote.poll(!dispatcher.device.health.hasEngine() || tracker.hasOtherOperations());
        if (outcome != Vote.Outcome.WON) return outcome == Vote.Outcome.LOST ? Progress.DONE : Progress.IDLE;
        queue.propose(proposal);
        ordering = agreement.agreeOnMaximum(proposal.number());
        stage = Stage.ORDERING;
        return Progress.MOVED;
    }

    private Progress awaitTime() {
        Progress progress = Objects.requireNonNull(ordering).advance();
        if (progress != Progress.DONE) return progress;
        var launch = new HostOnlyCall(dispatcher, call, true) {
            @Override
            Task agree(boolean binding) {
                return binding ? agreement.commit(fingerprint()) : agreement.compare(fingerprint());
            }
        };
        add(launch, dispatcher.whole);
        queue.schedule(launch, agreement.agreedMaximum(), dispatcher.tieBreak(ControlPlane.ALL, 0));
        closeProposals();
        stage = Stage.QUEUED;
        dispatcher.onConnectScheduled();
        return Progress.DONE;
    }

    /** A rank that has seen the coordinator die takes the vote as lost, and so will never propose. */
    @Override
    void checkWaiting() {
        if (stage == Stage.ORDERING) dispatcher.control.requireNotFailed(ControlPlane.ALL);
    }

    @Override
    void closeProposals() {
        if (proposal.isOut()) queue.close(proposal);
    }

    @Override
    protected List<Integer> awaited() {
        return switch (stage) {
            case VOTING -> agreement.vote().partners();
            case ORDERING -> Objects.requireNonNull(ordering).awaited();
            case QUEUED -> super.awaited();
        };
    }

    @Override
    protected boolean isReported() {
        return false;
    }
}
