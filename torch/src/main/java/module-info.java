import org.jspecify.annotations.NullMarked;

/** Lets a JVM be a rank of a PyTorch job. It has no API of its own: {@code CCL4J_PROTOCOL} turns it on. */
@NullMarked
module io.ccl4j.torch {
    requires io.ccl4j;
    requires io.ccl4j.transport;
    requires io.netty.buffer;
    requires io.netty.common;
    requires io.netty.transport;

    provides io.ccl4j.internal.protocol.Protocol with
            io.ccl4j.torch.TorchProtocol,
            io.ccl4j.torch.VllmProtocol;
}
