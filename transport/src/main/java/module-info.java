import org.jspecify.annotations.NullMarked;

/** The rendezvous store and the links between ranks. Nothing here is public API. */
@NullMarked
@SuppressWarnings("module") // the modules that are exported to are built later
module io.ccl4j.transport {
    requires static transitive org.jspecify;
    requires io.ccl4j.kernels;
    requires io.netty.buffer;
    requires io.netty.codec;
    requires io.netty.common;
    requires io.netty.transport;
    requires jdk.net;

    exports io.ccl4j.transport.link to
            io.ccl4j;
    exports io.ccl4j.transport.store to
            io.ccl4j,
            io.ccl4j.torch;
    exports io.ccl4j.transport to
            io.ccl4j.torch;
}
