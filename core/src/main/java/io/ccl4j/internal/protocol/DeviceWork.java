package io.ccl4j.internal.protocol;

import io.ccl4j.DType;
import io.ccl4j.spi.Buffer;
import io.ccl4j.spi.Communicator;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Launch;
import java.lang.foreign.MemorySegment;

/** One call on a communicator's stream. Its steps happen in order, and its scratch lasts until the last has. */
public interface DeviceWork {
    Communicator communicator();

    CommunicatorFactory vendor();

    Driver driver();

    Launch launch();

    /** New memory, which no earlier step touches. It has an address even if it is empty. */
    Buffer scratch(DType type, long count);

    /** The same bytes, as a type that the communicator takes. */
    Buffer asWireType(Buffer buffer);

    void copy(Buffer to, Buffer from);

    /** Waits for the stream, and returns a copy in native memory. */
    MemorySegment download(Buffer from);

    /** Waits for the stream, and copies from native memory. */
    void upload(Buffer to, MemorySegment from);
}
