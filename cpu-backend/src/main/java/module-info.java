import org.jspecify.annotations.NullMarked;

/** The pure-Java backend. Having it on the class path or module path is all it takes. */
@NullMarked
module io.ccl4j.cpu {
    requires transitive io.ccl4j;

    provides io.ccl4j.spi.Backend with
            io.ccl4j.cpu.CpuBackend;
}
