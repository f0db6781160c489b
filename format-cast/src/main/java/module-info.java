import org.jspecify.annotations.NullMarked;

/** Ascend tensor formats, and casts between them described as strided copies. */
@NullMarked
@SuppressWarnings("module") // core, which the cast package is exported to, is built later
module io.ccl4j.format {
    requires static transitive org.jspecify;
    requires io.ccl4j.kernels;

    exports io.ccl4j.format;
    exports io.ccl4j.format.cast to
            io.ccl4j;
}
