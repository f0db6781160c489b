import org.jspecify.annotations.NullMarked;

/** The inner loops of reductions, format casts and copies, in C and in Java. Nothing here is public API. */
@NullMarked
@SuppressWarnings("module") // The modules that are exported to are built later.
module io.ccl4j.kernels {
    requires static transitive org.jspecify;

    exports io.ccl4j.kernels to
            io.ccl4j,
            io.ccl4j.cli,
            io.ccl4j.cpu,
            io.ccl4j.format,
            io.ccl4j.transport;
}
