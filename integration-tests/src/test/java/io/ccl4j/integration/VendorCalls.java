package io.ccl4j.integration;

import io.ccl4j.emulator.CallLog;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the emulator's log. */
final class VendorCalls {
    private VendorCalls() {}

    /** The communicators that were made, in order, each such as "2 ranks with 20 MiB". */
    static List<String> communicators(CallLog log) {
        Map<String, String> byId = new LinkedHashMap<>();
        for (CallLog.Call call : log.calls()) {
            if (!call.function().matches("(Hccl|nccl)CommInit.*") || !hasSucceeded(call)) continue;
            Map<String, String> arguments = call.arguments();
            byId.put(
                    arguments.get("comm"),
                    arguments.get("nRanks") + " ranks with " + arguments.get("bufferSize") + " MiB");
        }
        return List.copyOf(byId.values());
    }

    /** A non-blocking call of NCCL returns ncclInProgress. */
    static boolean hasSucceeded(CallLog.Call call) {
        return call.status() == 0 || (call.status() == 7 && call.function().startsWith("nccl"));
    }

    static List<String> functions(CallLog log) {
        return log.calls().stream().map(CallLog.Call::function).distinct().toList();
    }
}
