package io.ccl4j.internal.dispatch.device;

import io.ccl4j.internal.config.RecoveryMode;
import io.ccl4j.internal.dispatch.device.memory.DeviceHealth;
import io.ccl4j.internal.dispatch.device.memory.DeviceMemory;
import io.ccl4j.internal.dispatch.device.memory.EventPool;
import io.ccl4j.internal.tensor.Memory;
import io.ccl4j.internal.util.PlatformThreads;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Driver;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** One device, shared by all the groups of this process that use it, and never closed. */
public final class Accelerator {
    private static final Map<String, Accelerator> OPEN = new ConcurrentHashMap<>();

    /** For the abort that follows a failed copy, which belongs to no group and so has no timeout. */
    private static final Duration RESTART_LIMIT = Duration.ofMinutes(1);

    final Driver driver;
    final DeviceHealth health;
    final DeviceMemory memory;
    final LaunchQueue queue;
    final SubmissionOrder submissions = new SubmissionOrder();
    final EventPool events;
    final Recovery recovery;

    /** That of the latest group. */
    volatile RecoveryMode recoveryMode = RecoveryMode.AUTO;

    private Accelerator(Driver driver, int index, Recovery recovery) {
        this.recovery = recovery;
        this.driver = driver;
        health = new DeviceHealth(driver, (mark, reason) -> recovery.abort(this, mark, reason, RESTART_LIMIT));
        events = new EventPool(driver);
        memory = new DeviceMemory(driver, index, health, events);
        queue = new LaunchQueue(driver.name());
    }

    public static Accelerator of(DeviceBackend backend, int index) {
        return PlatformThreads.call(() -> OPEN.computeIfAbsent(
                backend.name() + ":" + index,
                _ -> new Accelerator(backend.open(index), index, Recovery.of(backend.name()))));
    }

    /** The JUnit extension calls this by reflection once it has revived the emulated devices, between two tests. */
    static void forgetLostDevices() {
        OPEN.values().removeIf(accelerator -> accelerator.health.isLost());
    }

    public Memory memory() {
        return memory;
    }
}
