package io.ccl4j.conformance.run;

import io.ccl4j.LocalRanks;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.conformance.cases.Case;
import java.net.InetAddress;
import java.util.function.Consumer;

/** Runs single cases with ranks as threads of this JVM, each in a world of its own. */
public final class ThreadRun {
    private final Plan plan;
    private final Consumer<ProcessGroup.Builder> settings;

    public ThreadRun(Plan plan, Consumer<ProcessGroup.Builder> settings) {
        this.plan = plan;
        this.settings = settings;
    }

    /**
     * Runs one of the plan's cases, or tells {@code notApplicable} why it cannot.
     *
     * @throws AssertionError if the case fails
     */
    public void run(String name, Consumer<String> notApplicable) {
        Case subject = plan.cases().stream()
                .filter(each -> each.name().equals(name))
                .findFirst()
                .orElseThrow();
        if (subject.appliesTo(plan.ranks())) run(subject, notApplicable);
        else notApplicable.accept(Result.notApplicable(subject).reason());
    }

    private void run(Case subject, Consumer<String> notApplicable) {
        int size = subject.groupSize(plan.ranks());
        try (Store store = Store.host(InetAddress.getLoopbackAddress().getHostAddress(), 0)) {
            var board = new Board(store, size, plan.timeout());
            LocalRanks.run(
                    size,
                    builder -> settings.accept(builder.timeout(plan.timeout().multipliedBy(2))),
                    world -> new Examiner(plan, board, world.rank(), new Violations()).examine(subject, world));
            Result result =
                    Result.of(subject.topic(), subject.promise(), size, board.collect(subject.name(), () -> true));
            if (result.status() == Result.Status.NOT_APPLICABLE) {
                notApplicable.accept(result.reason());
            } else if (result.status() != Result.Status.PASSED) {
                throw new AssertionError(result.name() + "\n" + result.reason() + "\n" + result.trace());
            }
        }
    }
}
