package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.call.Call;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.spi.Task;
import io.ccl4j.spi.Task.Progress;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A collective on an accelerator, which begins when the group's previous one has been launched.
 *
 * <p>Its ranks first compare their calls. If each is in a blocking call and its device is idle, they do so at the head
 * of their launch queues and launch at once. Otherwise the comparison only shows that all have arrived, and they go on
 * to agree on the call's place in the {@link LaunchOrder}.
 */
final class CollectiveOperation<C extends Call> extends DeviceOperation<C> {
    private enum Stage {
        AWAITING_TURN,
        ON_HOST,
        ATTEMPTING,
        ARRIVING,
        ORDERING,
        QUEUED
    }

    private final GroupCall launch;
    private Stage stage = Stage.AWAITING_TURN;
    private @Nullable Task messages;
    private final Tickets.Ticket proposal = new Tickets.Ticket();

    CollectiveOperation(DeviceDispatcher dispatcher, C call, GroupCall launch) {
        super(dispatcher, call);
        this.launch = launch;
    }

    @Override
    protected void start() {
        stage = Stage.AWAITING_TURN;
        messages = null;
        launch.onSubmitted();
        if (launch.needsDevice()) dispatcher.onCollectiveSubmitted();
        boolean checked = launch.fingerprint() != null;
        begin(checked || !launch.needsDevice());
        if (launch.needsDevice() && (call.isAsync() || !mayEnterQueue())) takeTicket();
        // A call on the host first asks the device about the engine's work, which a virtual thread must not do.
        if (launch.needsDevice() || canPollHere()) tryBeginTurn();
    }

    @Override
    Progress negotiate() {
        return switch (stage) {
            case AWAITING_TURN -> tryBeginTurn() ? Progress.MOVED : dispatcher.sequencer.helpRunning();
            case ON_HOST -> endTurnIf(advanceMessages());
            case ATTEMPTING -> {
                messages = launch.failedAttempt();
                yield messages != null ? moveTo(Stage.ARRIVING) : endTurnIfLaunched();
            }
            case ARRIVING -> awaitArrival();
            case ORDERING -> awaitTime();
            case QUEUED -> endTurnIfLaunched();
        };
    }

    private boolean tryBeginTurn() {
        if (call.isCollective() && !dispatcher.sequencer.tryBegin(this, sequence())) return false;
        if (!launch.needsDevice()) {
            // No stream orders such a call, yet a barrier must follow all the work that came before it.
            if (!dispatcher.whole.isEmpty() || !call.after().isComplete()) return false;
            messages = launch.startOnHost();
            stage = Stage.ON_HOST;
            return true;
        }
        if (!mayEnterQueue()) return false;
        add(launch, dispatcher.whole);
        if (launch.fingerprint() == null) {
            queue.append(launch);
            moveTo(Stage.QUEUED);
        } else if (!call.isAsync() && dispatcher.whole.isConnected() && queue.tryAttempt(launch)) {
            stage = Stage.ATTEMPTING;
        } else {
            messages =
                    dispatcher.control.attempt(Objects.requireNonNull(launch.fingerprint()), ControlPlane.ALL, false);
            stage = Stage.ARRIVING;
        }
        return true;
    }

    private Progress awaitArrival() {
        Progress progress = advanceMessages();
        if (progress != Progress.DONE) return progress;
        queue.propose(proposal);
        messages = dispatcher.control.agreeOnMaximum(proposal.number());
        return moveTo(Stage.ORDERING);
    }

    private Progress awaitTime() {
        Progress progress = advanceMessages();
        if (progress != Progress.DONE) return progress;
        launch.requeue();
        queue.schedule(launch, dispatcher.control.agreedMaximum(), dispatcher.tieBreak(ControlPlane.ALL, sequence()));
        closeProposals();
        return moveTo(Stage.QUEUED);
    }

    private Progress advanceMessages() {
        return Objects.requireNonNull(messages).advance();
    }

    private Progress moveTo(Stage next) {
        stage = next;
        if (next == Stage.QUEUED) giveTicketBack();
        return Progress.MOVED;
    }

    private Progress endTurnIfLaunched() {
        return endTurnIf(launch.isOnStream() ? Progress.DONE : Progress.IDLE);
    }

    private Progress endTurnIf(Progress progress) {
        if (progress == Progress.DONE && call.isCollective()) dispatcher.sequencer.end(sequence(), false);
        return progress;
    }

    @Override
    void closeProposals() {
        if (proposal.isOut()) queue.close(proposal);
    }

    @Override
    protected List<Integer> awaited() {
        return switch (stage) {
            case AWAITING_TURN -> List.of();
            case ON_HOST, ARRIVING, ORDERING -> Objects.requireNonNull(messages).awaited();
            case ATTEMPTING, QUEUED -> launch.awaited();
        };
    }
}
