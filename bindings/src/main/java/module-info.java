import org.jspecify.annotations.NullMarked;

/** The vendors' C calls as jextract declares them, and the loader that finds their libraries. For backends only. */
@NullMarked
@SuppressWarnings("module") // The backends are compiled after this module.
module io.ccl4j.bindings {
    requires static org.jspecify;

    exports io.ccl4j.bindings to
            io.ccl4j.hccl,
            io.ccl4j.nccl;
    exports io.ccl4j.bindings.generated.ascend to
            io.ccl4j.hccl;
    exports io.ccl4j.bindings.generated.cuda to
            io.ccl4j.nccl;
}
