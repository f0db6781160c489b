import org.jspecify.annotations.NullMarked;

/**
 * The suite that any backend must pass. JUnit is needed only to extend {@link io.ccl4j.conformance.BackendConformance}.
 */
@NullMarked
@SuppressWarnings("module") // the CLI's module is compiled after this one
module io.ccl4j.conformance {
    requires transitive io.ccl4j;
    requires static org.junit.jupiter.api;
    requires java.xml;

    exports io.ccl4j.conformance;
    exports io.ccl4j.conformance.run to
            io.ccl4j.cli;

    uses io.ccl4j.spi.Backend;
}
