import org.jspecify.annotations.NullMarked;

/**
 * Stand-ins for the vendors' libraries, as resources under {@code META-INF/ccl4j/emulator}, and a reader of their log.
 */
@NullMarked
module io.ccl4j.emulator {
    requires static transitive org.jspecify;

    exports io.ccl4j.emulator;
}
