package io.ccl4j.internal.device;

import io.ccl4j.internal.op.PlatformThreads;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Driver;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;

/** One device, shared by all the groups of this process that use it, and never closed. */
public final class Accelerator {
    private static final Map<String, Accelerator> OPEN = new ConcurrentHashMap<>();
    private static final int SPARE_EVENTS = 256;

    final Driver driver;
    final Health health;
    final DeviceMemory memory;
    final LaunchQueue queue;

    private final BlockingQueue<Long> events = new ArrayBlockingQueue<>(SPARE_EVENTS);

    private Accelerator(Driver driver) {
        this.driver = driver;
        health = new Health(driver.name());
        memory = new DeviceMemory(driver, health);
        queue = new LaunchQueue(driver);
    }

    public static Accelerator of(DeviceBackend backend, int index) {
        return PlatformThreads.call(
                () -> OPEN.computeIfAbsent(backend.name() + ":" + index, _ -> new Accelerator(backend.open(index))));
    }

    public Memory memory() {
        return memory;
    }

    /** Marks the work on a stream so far with an event, which the caller gives back. */
    long mark(long stream) {
        Long spare = events.poll();
        long event = spare == null ? driver.createEvent() : spare;
        try {
            driver.record(event, stream);
        } catch (RuntimeException e) {
            giveBack(event);
            throw e;
        }
        return event;
    }

    void giveBack(long event) {
        if (events.offer(event)) return;
        driver.bind();
        driver.destroyEvent(event);
    }
}
