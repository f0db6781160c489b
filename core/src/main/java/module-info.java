import org.jspecify.annotations.NullMarked;

/** Collective communication for the JVM. Start at {@link io.ccl4j.ProcessGroup}. */
@NullMarked
module io.ccl4j {
    requires static transitive org.jspecify;
    requires transitive io.ccl4j.format;
    requires io.ccl4j.kernels;
    requires io.ccl4j.transport;
    requires jdk.jfr;

    exports io.ccl4j;
    exports io.ccl4j.spi;

    uses io.ccl4j.spi.Backend;
}
