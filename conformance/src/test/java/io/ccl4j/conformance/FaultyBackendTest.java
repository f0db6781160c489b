package io.ccl4j.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.ProcessGroup;
import io.ccl4j.conformance.FaultyBackend.Fault;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.opentest4j.TestAbortedException;

/** The suite can fail, and says why. */
@Tag("slow")
@Execution(CONCURRENT)
class FaultyBackendTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            DROPS_THE_LAST_ELEMENT | ^send: a 2x2 bool                | rank 0: BOOL[2, 2] from ND to ND: in the output
            DROPS_THE_LAST_ELEMENT | ^send: a 2x2 float32             | element 3 of 4 is
            DROPS_THE_LAST_ELEMENT | ^send list: more than the        | element 533026 of 533027 is
            DROPS_THE_LAST_ELEMENT | ^ring: a 2x2 float32             | element 3 of 4 is
            DROPS_THE_LAST_ELEMENT | ^allReduce: several MiB          | but the SUM of
            IGNORES_THE_FORMAT     | ^send: 31x31                     | element 16 of 961 is
            IGNORES_THE_FORMAT     | ^broadcast: every format         | but should be
            IGNORES_THE_FORMAT     | ^reduceScatter: every format     | but should be
            COMPLETES_EARLY        | ^send: a 2x2 float32             | element 0 of 4 is
            COMPLETES_EARLY        | ^work: a receive outlasts        | expected CclTimeoutException, but the call succeeded
            ROUNDS_DIFFERENTLY     | ^allReduce: every arrangement    | the ranks got different bits
            """)
    void catches(Fault fault, String filter, String message) {
        assertThatCode(only(Fault.NONE, filter, 3, 30)::execute).doesNotThrowAnyException();
        assertThatThrownBy(only(fault, filter, 3, 30)::execute)
                .isInstanceOf(AssertionError.class)
                .hasMessageContaining(message);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"broadcast", "allReduce", "reduce", "allGather", "gather", "scatter", "reduceScatter", "allToAll"
            })
    void catchesADroppedElementInEveryCollective(String collective) {
        Executable test = only(Fault.DROPS_THE_LAST_ELEMENT, "^" + collective + ": every arrangement", 2, 30);
        assertThatThrownBy(test::execute).isInstanceOf(AssertionError.class).hasMessageContaining("element 5 of ");
    }

    @Test
    void anOperationThatNeverEndsIsAFailure() {
        assertThatThrownBy(only(Fault.NEVER_COMPLETES, "^send: a 2x2 bool", 2, 2)::execute)
                .isInstanceOf(AssertionError.class)
                .hasMessageContaining("timed out after 2");
    }

    @Test
    void aRankThatIsStuckInTheBackendIsAFailureThatShowsWhere() {
        assertThatThrownBy(only(Fault.BLOCKS, "^send: a 2x2 bool", 2, 1)::execute)
                .isInstanceOf(AssertionError.class)
                .hasMessageContainingAll("still running after", FaultyBackend.class.getName());
    }

    @Test
    void aCaseThatNeedsMoreRanksIsSkippedAndNotPassed() {
        List<DynamicTest> tests = suite(Fault.NONE, "^(send|ring): a 2x2 bool", 2, 30);
        assertThat(tests).hasSize(2);
        assertThatThrownBy(tests.getLast().getExecutable()::execute)
                .isInstanceOf(TestAbortedException.class)
                .hasMessage("needs 3 ranks");
    }

    private static Executable only(Fault fault, String filter, int ranks, int seconds) {
        List<DynamicTest> tests = suite(fault, filter, ranks, seconds);
        assertThat(tests).hasSize(1);
        return tests.getFirst().getExecutable();
    }

    private static List<DynamicTest> suite(Fault fault, String filter, int ranks, int seconds) {
        var suite = new BackendConformance() {
            @Override
            protected ProcessGroup.Builder backend(ProcessGroup.Builder builder) {
                return builder.backend("faulty").option("FAULT", fault.name());
            }

            @Override
            protected int ranks() {
                return ranks;
            }

            @Override
            protected String filter() {
                return filter;
            }

            @Override
            protected Duration timeout() {
                return Duration.ofSeconds(seconds);
            }
        };
        return suite.conformance().toList();
    }
}
