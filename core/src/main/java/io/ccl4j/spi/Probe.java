package io.ccl4j.spi;

import io.ccl4j.CclException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a backend found on this machine.
 *
 * @param deviceCount 0 if it cannot run here
 * @param emulated whether the devices are the emulator's
 * @param findings lines for a person: what was found and where, or how to fix what is missing
 * @param failure why a vendor's library that is installed does not work; null if it works, or is not there
 */
public record Probe(
        int deviceCount,
        boolean emulated,
        List<String> findings,
        @Nullable CclException failure) {
    public Probe(int deviceCount, boolean emulated, List<String> findings) {
        this(deviceCount, emulated, findings, null);
    }

    public Probe {
        findings = List.copyOf(findings);
    }
}
