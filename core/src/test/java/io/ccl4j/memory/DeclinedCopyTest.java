package io.ccl4j.memory;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.internal.dispatch.device.memory.StreamHandle;
import io.ccl4j.internal.dispatch.device.memory.StreamWork;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.MemoryScope;
import io.ccl4j.spi.Buffer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class DeclinedCopyTest {
    @Test
    void theHostNarrowsIntegersIfTheDriverDeclinesTheStridedCopy() {
        InMemoryDriver driver = InMemoryBackend.newDevice();
        driver.bind();
        try (Arena arena = Arena.ofConfined();
                var scratch = new MemoryScope()) {
            MemorySegment wide = arena.allocateFrom(JAVA_INT, 1, -2, 0x1_0003);
            MemorySegment narrow = arena.allocate(JAVA_SHORT, 3);
            var work = new StreamWork(driver, HostMemory.INSTANCE, new Stream(driver, driver.createStream()), scratch);

            work.copy(new Buffer(narrow.address(), 3, DType.INT16), new Buffer(wide.address(), 3, DType.INT32));

            assertThat(narrow.toArray(JAVA_SHORT)).containsExactly(1, -2, 3);
        }
    }

    private record Stream(InMemoryDriver driver, long handle) implements StreamHandle {
        @Override
        public void awaitIdle() {
            assertThat(driver.synchronize(handle, Duration.ZERO)).isTrue();
        }
    }
}
