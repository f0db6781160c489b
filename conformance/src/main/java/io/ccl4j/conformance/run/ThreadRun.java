package io.ccl4j.conformance.run;

import io.ccl4j.LocalRanks;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.conformance.cases.Case;
import java.net.InetAddress;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Runs single cases with ranks as threads of this JVM, each in a world of its own. */
public final class ThreadRun {
    private final SuitePlan plan;
    private final Consumer<ProcessGroup.Builder> settings;

    public ThreadRun(SuitePlan plan, Consumer<ProcessGroup.Builder> settings) {
        this.plan = plan;
        this.settings = settings;
    }

    /**
     * Runs one of the plan's cases, or tells {@code notApplicable} why it cannot.
     *
     * @throws AssertionError if the case fails
     */
    public void run(String name, Consumer<String> notApplicable) {
        Case testCase = plan.cases().stream()
                .filter(each -> each.name().equals(name))
                .findFirst()
                .orElseThrow();
        if (testCase.appliesTo(plan.ranks())) run(testCase, notApplicable);
        else notApplicable.accept(CaseResult.notApplicable(testCase).reason());
    }

    private void run(Case testCase, Consumer<String> notApplicable) {
        int size = testCase.groupSize(plan.ranks());
        try (Store store = Store.host(InetAddress.getLoopbackAddress().getHostAddress(), 0)) {
            var resultStore = new ResultStore(store, size, plan.timeout());
            var builders = new ConcurrentHashMap<Thread, ProcessGroup.Builder>();
            LocalRanks.run(
                    size,
                    builder -> {
                        builders.put(Thread.currentThread(), builder);
                        settings.accept(builder.timeout(plan.timeout().multipliedBy(2)));
                    },
                    world -> new CaseRunner(plan, resultStore, world.rank(), new Violations())
                            .runCase(testCase, world, Objects.requireNonNull(builders.get(Thread.currentThread()))));
            CaseResult result = CaseResult.of(
                    testCase.topic(), testCase.description(), size, resultStore.collect(testCase.name(), () -> true));
            if (result.status() == CaseResult.Status.NOT_APPLICABLE) {
                notApplicable.accept(result.reason());
            } else if (result.status() != CaseResult.Status.PASSED) {
                throw new AssertionError(result.name() + "\n" + result.reason() + "\n" + result.trace());
            }
        }
    }
}
