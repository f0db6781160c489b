package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.ControlCall;
import io.ccl4j.internal.control.BackgroundAgreement;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Vote;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Makes the group's communicator beside the program's own calls, for the {@link BatchConnector}. The ranks first {@link Vote}.
 * If the vote is lost, nothing has happened, and the batch takes pairs. If it is won, they go on as in a collective.
 */
final class BackgroundConnect extends DeviceOperation<ControlCall> {

    private enum Stage {
        VOTING,
        ORDERING,
        QUEUED
    }

    private final BackgroundAgreement agreement;
    private final Tickets.Ticket proposal = new Tickets.Ticket();
    private Stage stage = Stage.VOTING;

    private @Nullable Task ordering;

    BackgroundConnect(DeviceDispatcher dispatcher, ControlCall call) {
        super(dispatcher, call);
        agreement = dispatcher.control.background();
    }

    @Override
    protected void start() {
        begin(true);
        takeTicket();
        // A join waits for the device, where an unchecked call may be waiting for a rank that first ends its batch. A
        // later
        // unchecked call waits for the ticket.
        if (dispatcher.device.submissions.uncheckedCalls.get() > 0)
            agreement.vote().withdraw();
        agreement.vote().enter();
    }

    @Override
    Progress negotiate() {
        return stage == Stage.VOTING ? awaitVote() : awaitTime();
    }

    private Progress awaitVote() {
        Vote.Outcome outcome = agreement.vote().poll();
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

            // A rank may exit as soon as its own messages are through, while others are still here.
            @Override
            boolean dependsOnPartners() {
                return !dispatcher.whole.isConnected();
            }
        };
        add(launch, dispatcher.whole);
        queue.schedule(launch, agreement.agreedMaximum(), dispatcher.tieBreak(ControlPlane.ALL, 0));
        closeProposals();
        stage = Stage.QUEUED;
        dispatcher.connector.onScheduled();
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
