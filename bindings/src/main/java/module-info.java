import org.jspecify.annotations.NullMarked;

/** The vendors' C calls as jextract declares them, and the loader that finds their libraries. */
@NullMarked
@SuppressWarnings("module") // The modules that use the internal package are compiled after this one.
module io.ccl4j.bindings {
    requires static transitive org.jspecify;

    exports io.ccl4j.bindings;
    exports io.ccl4j.bindings.generated.ascend;
    exports io.ccl4j.bindings.generated.cuda;
    exports io.ccl4j.bindings.internal to
            io.ccl4j.cli,
            io.ccl4j.hccl,
            io.ccl4j.junit,
            io.ccl4j.nccl;
}
