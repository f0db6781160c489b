package io.ccl4j.spi;

import java.util.List;

/**
 * What a backend found on this machine.
 *
 * @param deviceCount 0 if it cannot run here
 * @param emulated whether the devices are the emulator's
 * @param findings lines for a person: what was found and where, or how to fix what is missing
 */
public record Probe(int deviceCount, boolean emulated, List<String> findings) {
    public Probe {
        findings = List.copyOf(findings);
    }
}
