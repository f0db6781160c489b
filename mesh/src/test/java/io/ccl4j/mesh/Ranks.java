package io.ccl4j.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.Device;
import io.ccl4j.LocalRanks;
import io.ccl4j.emulator.CallLog;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Runs ranks as threads, and fails if they leak memory or break one of the emulator's rules. */
public final class Ranks {
    private static final Path LOG = emptyLog();

    private Ranks() {}

    public static void run(int size, LocalRanks.Body body) {
        run("cpu", size, body);
    }

    public static void run(String backend, int size, LocalRanks.Body body) {
        boolean emulated = !backend.equals("cpu");
        Map<Device, Long> before =
                new ConcurrentHashMap<>(Map.of(Device.cpu(), Device.cpu().allocatedBytes()));
        LocalRanks.run(size, builder -> builder.backend(backend).timeout(Duration.ofMinutes(2)), world -> {
            assertThat(world.device().isEmulated()).isEqualTo(emulated);
            before.putIfAbsent(world.device(), world.device().allocatedBytes());
            body.run(world);
        });
        before.forEach((device, bytes) ->
                assertThat(device.allocatedBytes()).as("memory of %s", device).isLessThanOrEqualTo(bytes));
        if (emulated) {
            CallLog log = CallLog.read(LOG);
            assertThat(log.calls()).anyMatch(call -> call.function().regionMatches(true, 0, backend, 0, 4));
            assertThat(log.violations()).isEmpty();
        }
    }

    /** The POM names the log, to which the emulator only appends. */
    private static Path emptyLog() {
        try {
            return Files.writeString(Path.of(System.getenv("CCL4J_EMULATOR_LOG")), "");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
