package io.ccl4j.internal.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.internal.bootstrap.Bootstrap;
import io.ccl4j.internal.bootstrap.Invitation;
import io.ccl4j.internal.bootstrap.Newcomer;
import io.ccl4j.internal.bootstrap.Recruiter;
import io.ccl4j.internal.call.CallMode;
import io.ccl4j.internal.config.Options;
import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.control.Failures;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.control.Topic;
import io.ccl4j.spi.Task;
import io.ccl4j.transport.store.StoreClient;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * How the members of a group and its newcomers get their places in the grown group.
 *
 * <p>The members first compare their calls. Rank 0 then waits for the newcomers, and tells the others the outcome in a
 * second collective, so all go on or none does. The grown group is a new job with links of its own, which is why nothing
 * that goes wrong after that can harm the old group.
 */
final class Growth {
    private static final String GROW = "grow";

    /** How much longer than rank 0 the other members wait. */
    private static final Duration MARGIN = Duration.ofMinutes(1);

    // Rank 0's message is one of these letters, and then its invitation or the text of an exception.
    private static final char INVITED = 'I';
    private static final char TIMED_OUT = 'T';
    private static final char FAILED = 'F';

    private final Group group;
    private final Job job;
    private final Members members;
    private final ControlPlane control;
    private final Recruiter recruiter;

    Growth(Group group, Job job, Options options, StoreClient store) {
        this.group = group;
        this.job = job;
        members = group.members();
        control = group.tracker().control();
        recruiter = new Recruiter(store, options);
    }

    /** A newcomer's side. A rank that a launcher has started again has the device that its first process had. */
    static Invitation awaitInvitation(ConfiguredBackend ofWorld, Options options, StoreClient store) {
        if (ofWorld instanceof ConfiguredBackend.Fake)
            throw new IllegalArgumentException("the fake backend has no group to join");
        boolean hasRank = options.has(Options.RANK) && options.has(Options.SIZE);
        Options own = hasRank ? options : options.overriddenBy(Map.of(Options.RANK, "0", Options.SIZE, "1"));
        Bootstrap settings = Bootstrap.of(own, Options.MOST_RANKS);
        if (hasRank && ofWorld instanceof ConfiguredBackend.OnDevice backend)
            settings = settings.preferring(backend.factory().device(settings.rank(), settings.size()));
        return new Newcomer(store, options, ofWorld.name(), settings.device(), settings.isDeviceNamed())
                .awaitInvitation();
    }

    /** A member's side. */
    Invitation invite(int count) {
        int most = Options.MOST_RANKS - members.size();
        if (count < 1 || count > most) {
            throw new IllegalArgumentException("the number of newcomers must be 1 to " + most + ", but is " + count);
        }
        control.requirePeers(GROW);
        group.hostCollective(
                        GROW,
                        Map.of("the number of newcomers", String.valueOf(count)),
                        group.timeout(),
                        CallMode.BLOCKING,
                        Task::done)
                .run();
        String outcome = broadcast(members.rank() == 0 ? choose(count) : "");
        String text = outcome.substring(1);
        if (outcome.charAt(0) == TIMED_OUT) throw new CclTimeoutException(text, List.of());
        if (outcome.charAt(0) == FAILED) throw new CclException(text);

        Recruiter.Seat seat = seat(members.rank());
        Invitation own = Invitation.parse(text)
                .forRank(members.rank(), seat.device(), seat.peer().isDeviceNamed());
        if (members.rank() == 0) sendInvitations(own);
        return own;
    }

    private String choose(int count) {
        try {
            recruiter.choose(count, this::requireMembers);
            int size = members.size();
            var own = new Invitation(
                    UUID.randomUUID().toString(), members.generation() + 1, size, size + count, 0, 0, false);
            return INVITED + own.toLine();
        } catch (CclTimeoutException e) {
            if (group.tracker().failure() != null) throw e;
            return TIMED_OUT + String.valueOf(e.getMessage());
        } catch (IOException | IllegalStateException e) {
            if (!Thread.currentThread().isInterrupted()) return FAILED + "grow: on rank 0, " + e.getMessage();
            throw fail(new CclException("the thread was interrupted", new InterruptedException()));
        }
    }

    private void requireMembers() {
        group.tracker().requireUsable();
        try {
            control.requireNotFailed(ControlPlane.ALL);
        } catch (CclException lost) {
            throw fail(lost);
        }
    }

    private CclException fail(CclException cause) {
        return Failures.restate("", group.tracker().fail(Failures.restate(GROW + ": ", cause)));
    }

    private String broadcast(String ofRankZero) {
        var outcome = new AtomicReference<>(ofRankZero);
        Supplier<Task> send = () -> Task.all(members.others().stream()
                .map(to -> control.send(to, Topic.OBJECT_COLLECTIVES, 0, ofRankZero.getBytes(UTF_8)))
                .toList());
        Supplier<Task> receive = () -> {
            ControlPlane.Incoming message = control.recv(0, Topic.OBJECT_COLLECTIVES, 0);
            return message.thenRun(() -> outcome.set(new String(message.bytes(), UTF_8)));
        };
        Duration limit = group.timeout().plus(MARGIN);
        group.hostCollective(GROW, Map.of(), limit, CallMode.BLOCKING, members.rank() == 0 ? send : receive)
                .run();
        return Objects.requireNonNull(outcome.get());
    }

    private void sendInvitations(Invitation own) {
        try {
            recruiter.invite(
                    own, IntStream.range(0, members.size()).mapToObj(this::seat).toList());
        } catch (IOException e) {
            throw new CclException("grow: " + e.getMessage(), e);
        }
    }

    private Recruiter.Seat seat(int member) {
        var peer = job.peer(members.worldRank(member));
        return new Recruiter.Seat(peer, job.deviceOf(peer));
    }
}
