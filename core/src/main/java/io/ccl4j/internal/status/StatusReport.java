package io.ccl4j.internal.status;

import io.ccl4j.CclException;
import io.ccl4j.StatusMXBean.GroupStatus;
import io.ccl4j.StatusMXBean.OperationStatus;
import io.ccl4j.internal.control.ControlPlane.Diagnosis;
import io.ccl4j.internal.control.Members;
import io.ccl4j.internal.op.OperationTracker;
import io.ccl4j.internal.op.Recorder;
import io.ccl4j.internal.op.SlowOperations.Unfinished;
import io.ccl4j.internal.status.ProcessStatus.Meeting;
import io.ccl4j.internal.status.ProcessStatus.OpenGroup;
import io.ccl4j.internal.util.Clock;
import io.ccl4j.internal.util.ErrorText;
import io.ccl4j.internal.util.Wait;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;

/** What the groups of this process are doing at one moment, as values and as text. */
final class StatusReport {
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(1);
    private static final int MOST_LINES = 100;

    // Asking the peers makes a link to each. A large group is spared that unless it seems to be stuck.
    private static final int SMALL_GROUP = 32;
    private static final Duration STUCK = Duration.ofSeconds(1);

    private static final Diagnosis NOT_ASKED = new Diagnosis() {};

    /** The questions that have been put to one group's operations and peers. */
    private record Inquiry(OpenGroup group, List<Unfinished> operations, Diagnosis peers) {
        static Inquiry start(OpenGroup group) {
            OperationTracker tracker = group.tracker();
            List<Unfinished> operations = tracker.slowOperations().list().stream()
                    .sorted(Comparator.comparing(Unfinished::age).reversed())
                    .toList();
            boolean isSmall = tracker.control().members().size() <= SMALL_GROUP;
            boolean asks = !tracker.control().hasLeft()
                    && operations.stream()
                            .anyMatch(each -> each.isCollective()
                                    && (isSmall || each.age().compareTo(STUCK) >= 0));
            return new Inquiry(group, operations, asks ? tracker.control().diagnose() : NOT_ASKED);
        }

        boolean isAnswered() {
            return peers.isReady()
                    && operations.stream().allMatch(each -> each.awaited().isDone());
        }

        GroupStatus status() {
            CclException failure = group.tracker().failure();
            return new GroupStatus(
                    members().name(),
                    members().rank(),
                    members().size(),
                    group.backend(),
                    failure == null ? "" : Objects.requireNonNullElse(failure.getMessage(), "failed"),
                    operations.stream().map(this::status).toList(),
                    peers.silent());
        }

        /** The rank that a collective expects data of is often only waiting for another, which has not arrived. */
        private OperationStatus status(Unfinished each) {
            List<Integer> absent = each.isCollective() ? peers.absentFrom(each.sequence()) : List.of();
            return new OperationStatus(
                    each.operation(),
                    each.sequence(),
                    each.bytes(),
                    each.description(),
                    each.age().toMillis(),
                    absent.isEmpty() ? each.awaited().getNow(List.of()) : absent);
        }

        Members members() {
            return group.tracker().control().members();
        }
    }

    private final List<Inquiry> inquiries;

    private StatusReport(List<Inquiry> inquiries) {
        this.inquiries = inquiries;
    }

    static StatusReport gather() {
        List<Inquiry> all = ProcessStatus.groups().stream().map(Inquiry::start).toList();
        Wait.Condition answered = Wait.isTrue(() -> all.stream().allMatch(Inquiry::isAnswered));
        var _ = Wait.uninterruptibly(answered, Clock.SYSTEM, LONGEST_WAIT.toNanos());
        return new StatusReport(all);
    }

    List<GroupStatus> groups() {
        return inquiries.stream().map(Inquiry::status).toList();
    }

    String text() {
        var lines = new StringJoiner("\n");
        for (Meeting meeting : ProcessStatus.meetings())
            lines.add(meeting.description + ", for " + seconds(meeting.ageMillis()));
        for (Inquiry inquiry : inquiries) describe(inquiry.status(), inquiry.members(), lines);
        inquiries.stream()
                .map(inquiry -> inquiry.group().tracker().recorder())
                .map(Recorder::history)
                .distinct()
                .forEach(history -> lines.add(history.summary().strip()));
        return lines.toString();
    }

    private static void describe(GroupStatus group, Members members, StringJoiner lines) {
        lines.add(
                "Group " + group.name() + ": rank " + group.rank() + " of " + group.size() + ", on " + group.backend());
        group.failure().lines().findFirst().ifPresent(cause -> lines.add("  failed: " + cause));
        if (group.unfinished().isEmpty() && group.failure().isEmpty()) lines.add("  no unfinished operations");
        for (OperationStatus each :
                group.unfinished().stream().limit(MOST_LINES).toList()) {
            List<Integer> ranks = each.waitingFor();
            lines.add("  " + each.description() + (each.bytes() == 0 ? "" : ", " + each.bytes() + " bytes") + ": "
                    + seconds(each.ageMillis()) + " old"
                    + (ranks.isEmpty() ? "" : ", waiting for " + ErrorText.ranks(ranks) + members.inWorld(ranks)));
        }
        int more = group.unfinished().size() - MOST_LINES;
        if (more > 0) lines.add("  and " + more + " more");
        if (!group.silent().isEmpty()) lines.add("  frozen or cut off: " + ErrorText.ranks(group.silent()));
    }

    private static String seconds(long millis) {
        return millis / 1000 + "." + millis % 1000 / 100 + " s";
    }
}
