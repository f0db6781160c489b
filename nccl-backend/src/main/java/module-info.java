import org.jspecify.annotations.NullMarked;

/** The backend for NVIDIA GPUs. Having it on the class path or module path is all it takes. */
@NullMarked
module io.ccl4j.nccl {
    requires transitive io.ccl4j;
    requires io.ccl4j.bindings;

    provides io.ccl4j.spi.Backend with
            io.ccl4j.nccl.NcclBackend;
}
