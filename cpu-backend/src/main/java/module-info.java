import org.jspecify.annotations.NullMarked;

/** The pure-Java backend. ccl4j finds it on the class path or the module path, with no further setup. */
@NullMarked
module io.ccl4j.cpu {
    requires transitive io.ccl4j;

    provides io.ccl4j.spi.Backend with
            io.ccl4j.cpu.CpuBackend;
}
