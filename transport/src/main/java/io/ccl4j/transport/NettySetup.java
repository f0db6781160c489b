package io.ccl4j.transport;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.AdaptiveByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;

/**
 * Keeps Netty from preparing what a rank may never use. Its pool of native memory binds calls into C, which would be a
 * large part of a start, and only links that carry data over TCP gain from it.
 */
public final class NettySetup {
    /** The Netty of the all-in-one JAR is ccl4j's alone. Any other is the program's too, and keeps its settings. */
    private static final boolean RELOCATED = ByteBuf.class.getName().startsWith("io.ccl4j.");

    private NettySetup() {}

    /** Call it before any other use of Netty. The names of these properties are relocated with the classes. */
    public static void apply() {
        if (!RELOCATED) return;
        var properties = System.getProperties();
        properties.putIfAbsent("io.netty.allocator.type", "unpooled");
        properties.putIfAbsent("io.netty.jfr.enabled", "false");
        // It only labels channels. Netty would search the network interfaces for one, and warn if it found none.
        properties.putIfAbsent("io.netty.machineId", "00:00:00:00:00:00");
        properties.putIfAbsent("io.netty.varHandle.enabled", "false");
    }

    /** For the store, handshakes, and the socket beside a ring. Even its direct buffers are on the heap. */
    public static ByteBufAllocator heapAllocator() {
        return Heap.INSTANCE;
    }

    /** For a socket that carries tensors. */
    public static ByteBufAllocator pooledAllocator() {
        return Pooled.INSTANCE;
    }

    private static final class Pooled {
        static final ByteBufAllocator INSTANCE = RELOCATED ? new AdaptiveByteBufAllocator() : ByteBufAllocator.DEFAULT;
    }

    private static final class Heap extends AbstractByteBufAllocator {
        static final Heap INSTANCE = new Heap();

        @Override
        protected ByteBuf newHeapBuffer(int capacity, int maxCapacity) {
            return Unpooled.buffer(capacity, maxCapacity);
        }

        @Override
        protected ByteBuf newDirectBuffer(int capacity, int maxCapacity) {
            return newHeapBuffer(capacity, maxCapacity);
        }

        @Override
        public boolean isDirectBufferPooled() {
            return false;
        }
    }
}
