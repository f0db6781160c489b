package io.ccl4j.conformance;

import io.ccl4j.ProcessGroup;
import io.ccl4j.conformance.run.SuitePlan;
import io.ccl4j.conformance.run.ThreadRun;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * The suite as JUnit 5 tests, with ranks as threads. A backend's author extends it:
 *
 * {@snippet :
 * class MyBackendTest extends BackendConformance {
 *     @Override
 *     protected ProcessGroup.Builder backend(ProcessGroup.Builder builder) {
 *         return builder.backend("mine");
 *     }
 * }
 * }
 */
public abstract class BackendConformance {
    protected BackendConformance() {}

    /** Chooses the backend and its options for one rank, on a builder that has its rank, size, store and device. */
    protected abstract ProcessGroup.Builder backend(ProcessGroup.Builder builder);

    /** How many ranks there are devices for. A case that needs more is skipped; none needs more than the default, 4. */
    protected int ranks() {
        return 4;
    }

    /**
     * Whether to run every combination, and the slow cases. By default, the property {@code ccl4j.conformance.full}.
     */
    protected boolean full() {
        return Boolean.getBoolean("ccl4j.conformance.full");
    }

    /**
     * A regular expression that a case's name must contain. By default, the property {@code ccl4j.conformance.filter}.
     */
    protected String filter() {
        return System.getProperty("ccl4j.conformance.filter", "");
    }

    /** The limit for each operation, in whole seconds. */
    protected Duration timeout() {
        return Duration.ofSeconds(SuitePlan.DEFAULT_TIMEOUT_SECONDS);
    }

    /** One test for each case. */
    @TestFactory
    @SuppressWarnings("exports") // a subclass has JUnit anyway, and the CLI must run without it
    public final Stream<DynamicTest> conformance() {
        var plan = new SuitePlan(ranks(), full(), filter(), "", timeout());
        var threads = new ThreadRun(plan, this::backend);
        return plan.names().stream()
                .map(name -> DynamicTest.dynamicTest(name, () -> threads.run(name, Assumptions::abort)));
    }
}
