import org.jspecify.annotations.NullMarked;

/** Programs that {@code scripts/compare} runs. */
@NullMarked
module io.ccl4j.benchmarks {
    requires io.ccl4j;
}
