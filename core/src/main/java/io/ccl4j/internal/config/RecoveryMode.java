package io.ccl4j.internal.config;

import io.ccl4j.internal.util.OnOrOff;

/** Whether all of a device's work may be aborted when some of it is stuck. */
public enum RecoveryMode {
    /** Only if no engine shares the process's devices. */
    AUTO,
    ON,
    OFF;

    static RecoveryMode of(Options options) {
        String text = options.get(Options.DEVICE_RECOVERY).orElse("auto");
        if (text.equalsIgnoreCase("auto")) return AUTO;
        return OnOrOff.parse(text)
                .map(on -> on ? ON : OFF)
                .orElseThrow(() -> options.invalid(Options.DEVICE_RECOVERY, "auto, on or off"));
    }
}
