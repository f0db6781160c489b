import org.jspecify.annotations.NullMarked;

/** The {@code ccl4j} command. */
@NullMarked
module io.ccl4j.cli {
    requires com.google.gson;
    requires info.picocli;
    requires io.ccl4j;
    requires io.ccl4j.bindings;
    requires io.ccl4j.conformance;
    requires io.ccl4j.emulator;
    requires io.ccl4j.kernels;
    requires jdk.compiler;
    requires static org.jspecify;

    opens io.ccl4j.cli to
            info.picocli;
    opens io.ccl4j.cli.bench to
            info.picocli;

    uses io.ccl4j.spi.Backend;
}
