import org.jspecify.annotations.NullMarked;

/** Collective communication for the JVM. Start at {@link io.ccl4j.ProcessGroup}. */
@NullMarked
@SuppressWarnings("module") // The modules that are named below are compiled after this one.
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
    exports io.ccl4j.internal.bootstrap to
            io.ccl4j.cli,
            io.ccl4j.conformance;
    exports io.ccl4j.internal.config to
            io.ccl4j.cli,
            io.ccl4j.conformance;
    exports io.ccl4j.internal.protocol to
            io.ccl4j.torch;

    opens io.ccl4j.internal.dispatch.device to
            io.ccl4j.junit;

    uses io.ccl4j.spi.Backend;
    uses io.ccl4j.internal.protocol.Protocol;
}
