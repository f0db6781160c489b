import org.jspecify.annotations.NullMarked;

/** The backend for Ascend NPUs. Having it on the class path or module path is all it takes. */
@NullMarked
module io.ccl4j.hccl {
    requires transitive io.ccl4j;
    requires io.ccl4j.bindings;
    requires com.google.gson;

    provides io.ccl4j.spi.Backend with
            io.ccl4j.hccl.HcclBackend;
}
