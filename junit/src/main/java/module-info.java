import org.jspecify.annotations.NullMarked;

/** A JUnit 5 extension that runs a test on the emulator, and fails it on a violation. */
@NullMarked
module io.ccl4j.junit {
    requires transitive io.ccl4j.emulator;
    requires transitive org.junit.jupiter.api;
    requires io.ccl4j;
    requires io.ccl4j.bindings;
    requires static org.jspecify;

    exports io.ccl4j.junit;

    opens io.ccl4j.junit to
            org.junit.platform.commons;
}
