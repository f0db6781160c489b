package io.ccl4j.internal.device;

import io.ccl4j.internal.op.PlatformThreads;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Driver;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** One device, shared by all the groups of this process that use it, and never closed. */
public final class Accelerator {
    private static final Map<String, Accelerator> OPEN = new ConcurrentHashMap<>();

    final Driver driver;
    final Health health;
    final DeviceMemory memory;
    final LaunchQueue queue;

    final Events events;

    private Accelerator(Driver driver, int index) {
        this.driver = driver;
        health = new Health(driver.name());
        events = new Events(driver);
        memory = new DeviceMemory(driver, health, events, new DeviceExports(driver, index));
        queue = new LaunchQueue(driver);
    }

    public static Accelerator of(DeviceBackend backend, int index) {
        return PlatformThreads.call(() ->
                OPEN.computeIfAbsent(backend.name() + ":" + index, _ -> new Accelerator(backend.open(index), index)));
    }

    public Memory memory() {
        return memory;
    }
}
