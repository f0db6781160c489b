import org.jspecify.annotations.NullMarked;

/** Collective communication for the JVM. Start at {@link io.ccl4j.ProcessGroup}. */
@NullMarked
@SuppressWarnings("module") // The JUnit extension is compiled after this module.
module io.ccl4j {
    requires static transitive org.jspecify;
    requires transitive io.ccl4j.format;
    requires io.ccl4j.kernels;
    requires io.ccl4j.transport;
    requires java.management;
    requires jdk.jfr;

    exports io.ccl4j;
    exports io.ccl4j.spi;
    exports io.ccl4j.internal.status to
            io.ccl4j.cli;
exports io.ccl4j.internal.bootstrap to io.ccl4j.cli, io.ccl4j.conformance;
exports io.ccl4j.internal.config to io.ccl4j.cli, io.ccl4j.conformance;

    opens io.ccl4j.internal.dispatch.device to
            io.ccl4j.junit;

    uses io.ccl4j.spi.Backend;
}
